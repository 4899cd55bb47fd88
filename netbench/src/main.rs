//! The `netbench` command.

fn main() -> std::process::ExitCode {
    netbench::cli::main()
}
