fn main() -> std::process::ExitCode {
    patchgate::main()
}
