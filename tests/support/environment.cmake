# CTest reads this before it starts any test, so that no test uses the cache or the settings of the person who runs it.
# A test of the cache names a folder of its own.
set(ENV{LAMBENT_CACHE_SIZE} 0)
unset(ENV{LAMBENT_CACHE_DIR})
unset(ENV{LAMBENT_LOG})
unset(ENV{LAMBENT_PROFILE})
