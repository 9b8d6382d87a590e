trivet_add_test(silhouette SOURCES silhouette_test.cpp NEEDS silhouette.plugins)
