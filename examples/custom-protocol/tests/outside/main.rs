//! What comes from outside, through the whole command.
//!
//! With `PROGRAM` set, this binary is that command itself, so that no other has to be linked.

mod algorithms;
mod protocol;

use std::io::{BufRead, BufReader};
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs};

use netbench::tls::{Kemtls, SignedTls};
use serde_json::Value;

const PROGRAM: &str = "OUTSIDE_TEST_PROGRAM";

fn main() -> ExitCode {
    let Ok(program) = env::var(PROGRAM) else {
        return test_harness::run([protocol::tests(), algorithms::tests()]);
    };
    netbench::cli::main_with(|registry| {
        for word in program.split(' ') {
            match word.split_once('=') {
                Some(("tls", name)) => registry.register_protocol(name, SignedTls)?,
                Some(("kemtls", name)) => registry.register_protocol(name, Kemtls)?,
                Some((kind, name)) => algorithms::register(registry, kind, name)?,
                None => assert_eq!(word, "stock"),
            }
        }
        Ok(())
    })
}

/// A folder, in which `program` is `example`, `stock`, or what to register, as `KIND=NAME`.
struct Scratch(tempfile::TempDir);

impl Scratch {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn command(&self, program: &str, line: &str) -> Command {
        let mut command = match program {
            "example" => Command::new(env!("CARGO_BIN_EXE_custom-protocol")),
            _ => Command::new(env::current_exe().unwrap()),
        };
        command.env(PROGRAM, program).current_dir(&self.0);
        command.args(line.split(' '));
        command
    }

    #[track_caller]
    fn succeed(&self, program: &str, line: &str) -> String {
        let output = self.command(program, line).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{line}: {said}");
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    fn fail(&self, program: &str, line: &str, words: &str) {
        let output = self.command(program, line).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && said.contains(words), "{said}");
    }

    #[track_caller]
    fn json(&self, program: &str, line: &str) -> Vec<Value> {
        serde_json::from_str(&self.succeed(program, &format!("{line} --format json"))).unwrap()
    }

    /// The row of one attempt between a server and a client, with the certificates in `pki`.
    fn call(&self, program: &str, case: &str) -> Value {
        let files = "--cert pki/server.pem --key pki/server.key";
        let mut server = self.command(
            program,
            &format!("server {case} {files} --listen 127.0.0.1:0"),
        );
        let server = server.stdout(Stdio::piped()).stderr(Stdio::null());
        let (mut server, mut line) = (server.spawn().unwrap(), String::new());
        let mut said = BufReader::new(server.stdout.take().unwrap());
        said.read_line(&mut line).unwrap();
        let address = line.trim().trim_start_matches("listening on ");
        let line = format!(
            "client {case} --roots pki/ca.pem --samples 1 --connect {address} --format json"
        );
        let output = self.command(program, &line).output().unwrap();
        server.kill().unwrap();
        server.wait().unwrap();
        assert!(output.status.success(), "{output:?}");
        serde_json::from_slice::<Value>(&output.stdout).unwrap()[0].take()
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}
