trivet_add_algorithm(knn)
