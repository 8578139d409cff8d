fn main() -> std::process::ExitCode {
    kehai::cli::main()
}
