//! Another program that is talked to through pipes, without a thread to wait for it.

use std::{
    ffi::OsStr,
    io::{self, PipeReader, PipeWriter, Read, Write},
    process::{Child, Command, ExitStatus, Stdio},
    time::Duration,
};

/// Dropping it ends the program, and waits for that.
pub struct Conversation {
    child: Child,
    input: PipeWriter,
    /// While this end is open too, writing to a program that has ended raises no SIGPIPE in the host.
    _input_reader: PipeReader,
    output: PipeReader,
}

pub enum Heard {
    Something,
    Nothing,
    /// The program has closed its output.
    End,
}

impl Conversation {
    /// No shell is involved. What the program writes to its standard error is dropped.
    pub fn start(program: &OsStr, arguments: &[&str]) -> io::Result<Self> {
        let ((input_reader, input), (output, output_writer)) = (io::pipe()?, io::pipe()?);
        let mut command = Command::new(program);
        command.args(arguments).stdin(input_reader.try_clone()?).stdout(output_writer).stderr(Stdio::null());
        // In a group of its own, it outlives a Ctrl-C that the host handles. If the host dies, its input ends.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        #[cfg(windows)]
        std::os::windows::process::CommandExt::creation_flags(
            &mut command,
            windows_sys::Win32::System::Threading::CREATE_NO_WINDOW,
        );
        Ok(Self { child: command.spawn()?, input, _input_reader: input_reader, output })
    }

    /// It does not block as long as less than 4 KiB are unread, which every system's pipes hold.
    pub fn say(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.input.write_all(bytes)
    }

    /// Adds to `heard` what the program has written, waiting no longer than `patience` for it.
    pub fn listen(&mut self, heard: &mut Vec<u8>, patience: Duration) -> io::Result<Heard> {
        if !is_readable(&self.output, patience) {
            return Ok(Heard::Nothing);
        }
        let mut buffer = [0; 4096];
        let length = self.output.read(&mut buffer)?;
        heard.extend(&buffer[..length]);
        Ok(if length == 0 { Heard::End } else { Heard::Something })
    }

    /// `None` if the host has taken the status first.
    pub fn end(mut self) -> Option<ExitStatus> {
        self.stop()
    }

    fn stop(&mut self) -> Option<ExitStatus> {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            // The whole group, since the program may be a script that starts the real one.
            #[cfg(unix)]
            // SAFETY: it takes no pointer, and the group's number is not reused before its leader has been waited for.
            unsafe {
                libc::killpg(self.child.id() as libc::pid_t, libc::SIGKILL)
            };
            let _ = self.child.kill();
        }
        self.child.wait().ok()
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Also true at the pipe's end.
#[cfg(unix)]
fn is_readable(pipe: &PipeReader, patience: Duration) -> bool {
    let mut watched = libc::pollfd { fd: std::os::fd::AsRawFd::as_raw_fd(pipe), events: libc::POLLIN, revents: 0 };
    // SAFETY: it is given one entry, which outlives the call.
    unsafe { libc::poll(&raw mut watched, 1, patience.as_millis() as libc::c_int) > 0 }
}

#[cfg(windows)]
fn is_readable(pipe: &PipeReader, patience: Duration) -> bool {
    use std::{os::windows::io::AsRawHandle, ptr::null_mut, time::Instant};

    let start = Instant::now();
    loop {
        let mut waiting = 0;
        // SAFETY: the handle is open, the one pointer that is not null is to a live number, and no buffer is asked for.
        let is_open = unsafe {
            windows_sys::Win32::System::Pipes::PeekNamedPipe(
                pipe.as_raw_handle(),
                null_mut(),
                0,
                null_mut(),
                &raw mut waiting,
                null_mut(),
            )
        };
        if is_open == 0 || waiting > 0 || start.elapsed() >= patience {
            return is_open == 0 || waiting > 0;
        }
        std::thread::sleep(Duration::from_micros(500));
    }
}
