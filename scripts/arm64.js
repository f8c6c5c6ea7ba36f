'use strict'
// Emulated arm64. It needs Debian's qemu-user, gcc-aarch64-linux-gnu and libstdc++6-arm64-cross.

/**
 * The command that runs a program on one of QEMU's CPUs.
 * @param {string} cpu
 */
const emulator = (cpu) => ['qemu-aarch64', '-cpu', cpu, '-L', '/usr/aarch64-linux-gnu']

module.exports = { TARGET: 'aarch64-unknown-linux-gnu', emulator }
