fn main() -> std::process::ExitCode {
    gavel::server()
}
