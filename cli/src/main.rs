fn main() -> std::process::ExitCode {
    trestle::main()
}
