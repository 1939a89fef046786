module 0gavel

go 1.18
