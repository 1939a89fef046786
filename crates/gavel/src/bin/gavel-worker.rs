fn main() -> std::process::ExitCode {
    gavel::worker()
}
