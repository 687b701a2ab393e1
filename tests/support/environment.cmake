# CTest reads this before it starts any test, so that no test uses the cache or the settings of the person who runs it.
# A test of the cache names a folder of its own.
set(ENV{LAMBENT_CACHE_SIZE} 0)
unset(ENV{LAMBENT_CACHE_DIR})
unset(ENV{LAMBENT_CAPTURE})
unset(ENV{LAMBENT_KERNELS})
unset(ENV{LAMBENT_LOG})
unset(ENV{LAMBENT_PROFILE})
unset(ENV{LAMBENT_TUNE})
set(ENV{LAMBENT_VERIFY} 1)

# Open MPI then runs as root, with more ranks than cores, and within this machine.
set(ENV{OMPI_ALLOW_RUN_AS_ROOT} 1)
set(ENV{OMPI_ALLOW_RUN_AS_ROOT_CONFIRM} 1)
set(ENV{OMPI_MCA_rmaps_base_oversubscribe} 1)
set(ENV{PRTE_MCA_rmaps_default_mapping_policy} :oversubscribe)
set(ENV{OMPI_MCA_pml} ob1)
set(ENV{OMPI_MCA_btl} self,vader)
set(ENV{OMPI_MCA_btl_vader_single_copy_mechanism} none)
set(ENV{OMPI_MCA_plm} isolated)
set(ENV{OMPI_MCA_oob_tcp_if_include} lo)
