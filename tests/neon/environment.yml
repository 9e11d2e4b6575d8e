# A compiler and an emulator for 64-bit Arm.
name: ferrite-neon
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx_impl_linux-aarch64=14
  - sysroot_linux-aarch64=2.28
  - qemu-execve-aarch64=10.2.2
  - make
