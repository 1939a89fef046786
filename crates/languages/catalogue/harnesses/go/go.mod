module gavel

go 1.13
