from cuda_ls.machine.profile import Profile as Profile
