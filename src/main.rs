#[cfg(not(feature = "python"))]
#[global_allocator]
static ALLOCATOR: d4r::Allocator = d4r::Allocator;

/// Before `main`, Rust puts /dev/null in the place of a closed standard output, and a result would be lost
/// without an error. The loader calls this earlier still, and fills the place with a file that refuses writing.
#[cfg(unix)]
#[used]
#[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_os = "macos"), unsafe(link_section = ".init_array"))]
static AT_START: extern "C" fn() = {
    extern "C" fn keep_output_closed() {
        // SAFETY: only a descriptor that is not open is replaced.
        unsafe {
            if libc::fcntl(libc::STDOUT_FILENO, libc::F_GETFD) == -1 {
                libc::dup2(libc::open(c"/dev/null".as_ptr(), libc::O_RDONLY), libc::STDOUT_FILENO);
            }
        }
    }
    keep_output_closed
};

fn main() -> std::process::ExitCode {
    d4r::Allocator::start_watching();
    // Windows leaves `*.jpg` for the program to expand.
    d4r::run_command_line(&Vec::from_iter(wild::args_os())).into()
}
