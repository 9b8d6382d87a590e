trivet_add_folders(.)
