fn main() -> std::process::ExitCode {
    moldag::cli::main()
}
