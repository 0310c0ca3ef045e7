/// Stages make and drop large buffers, which the system's allocator would map and fault in each time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    moldag::cli::main()
}
