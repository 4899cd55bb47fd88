//! Links in a process of their own: as an ordinary user, and what they leave behind.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Instant;

use linkemu::{Link, LinkModel};
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, geteuid};

use crate::{BACKENDS, MS, PATIENCE, connect, in_ci, skip, transfer};

const IS_CHILD: &str = "LINKEMU_TEST_CHILD";
const NOBODY: u32 = 65534;

/// Runs the current test again, alone. `None` in that second run.
fn rerun() -> Option<Command> {
    let test = std::thread::current().name().unwrap().to_owned();
    // Unlike the real path, this one is open to any user.
    let mut command = Command::new("/proc/self/exe");
    command
        .args(["--exact", &test, "--nocapture"])
        .env(IS_CHILD, "1");
    std::env::var_os(IS_CHILD).is_none().then_some(command)
}

fn assert_passes(command: &mut Command) {
    let output = command.output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|s| String::from_utf8_lossy(s));
    assert!(stdout.contains("ok. 1 passed"), "{stdout}{stderr}");
}

/// One used link of each back end.
fn used_links() -> Vec<Link> {
    let open = |&backend| {
        let link = Link::open(backend, &LinkModel::new(MS)).unwrap();
        let (client, server) = connect(&link);
        transfer(&server, &client, 50_000);
        link
    };
    BACKENDS.iter().map(open).collect()
}

fn links_with_namespaces() -> usize {
    BACKENDS
        .iter()
        .filter(|backend| backend.carries_packets())
        .count()
}

/// The state letter and the parent of a process.
fn status(process: u32) -> Option<(char, u32)> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    Some((fields.next()?.parse().ok()?, fields.next()?.parse().ok()?))
}

fn children(parent: u32) -> Vec<u32> {
    (fs::read_dir("/proc").unwrap())
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .filter(|&process| status(process).is_some_and(|(_, other)| other == parent))
        .collect()
}

fn eventually(what: &str, holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "expected that {what}");
        std::thread::sleep(5 * MS);
    }
}

#[test]
fn links_work_for_an_ordinary_user() {
    match rerun() {
        Some(mut command) if geteuid().is_root() => {
            if Command::new("/bin/true")
                .uid(NOBODY)
                .gid(NOBODY)
                .status()
                .is_err()
            {
                return skip(in_ci(), "the ordinary user: this root cannot become one");
            }
            assert_passes(command.uid(NOBODY).gid(NOBODY));
        }
        _ => {
            assert!(!geteuid().is_root());
            used_links();
        }
    }
}

#[test]
fn dropped_links_leave_no_process_thread_or_descriptor() {
    if let Some(mut command) = rerun() {
        return assert_passes(&mut command);
    }
    let held =
        || ["fd", "task"].map(|kind| fs::read_dir(format!("/proc/self/{kind}")).unwrap().count());
    let before = held();
    let links = used_links();
    assert_eq!(children(std::process::id()).len(), links_with_namespaces());
    drop(links);
    assert_eq!(children(std::process::id()), []);
    eventually("all threads and descriptors are gone", || held() == before);
}

#[test]
fn a_keeper_holds_none_of_our_files_and_outlives_ctrl_c() {
    if let Some(mut command) = rerun() {
        return assert_passes(&mut command);
    }
    let (mut reader, writer) = std::io::pipe().unwrap();
    let links = used_links();
    drop(writer);
    let reading = std::thread::spawn(move || reader.read(&mut [0]));
    eventually("the pipe closes", || reading.is_finished());

    let signal_keepers = |signal| {
        for keeper in children(std::process::id()) {
            kill(Pid::from_raw(keeper as i32), signal).unwrap();
        }
    };
    signal_keepers(Signal::SIGINT);
    links.iter().for_each(|link| drop(connect(link)));
    signal_keepers(Signal::SIGKILL);
    for link in links.iter().filter(|link| link.backend().carries_packets()) {
        eventually("a dead keeper is an error", || link.endpoints().is_err());
    }
}

#[test]
fn sigkill_leaves_no_process() {
    let Some(mut command) = rerun() else {
        let _links = used_links();
        println!("links are open");
        // Ends with the parent, should that fail before it kills us.
        let _ = std::io::stdin().read(&mut [0]);
        return;
    };
    let mut owner = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(owner.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().ends_with("links are open")));
    let keepers = children(owner.id());
    assert_eq!(keepers.len(), links_with_namespaces());

    owner.kill().unwrap();
    owner.wait().unwrap();
    // A zombie has left its namespaces, and reaping it is up to init.
    eventually("the keepers end", || {
        keepers
            .iter()
            .all(|&keeper| status(keeper).is_none_or(|(state, _)| state == 'Z'))
    });
}
