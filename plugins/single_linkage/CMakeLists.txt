trivet_add_algorithm(single-linkage)
