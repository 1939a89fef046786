void tell(const char *folder, const char *file, const char *text);
