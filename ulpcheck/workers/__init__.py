"""Worker processes, here or on a cluster: starting them, watching them, naming what broke one."""
