//! `netbench link`, with this program and our own server as the commands.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use linkemu::Backend;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use socket2::SockRef;
use test_harness::{Trial, named, on_each};

use crate::{Scratch, WITH_PACKETS, usable};

/// With this variable set, this very program is `peer` below.
pub const ROLE: &str = "NETBENCH_TEST_ROLE";

pub fn tests() -> Vec<Trial> {
    on_each(
        WITH_PACKETS,
        usable,
        named![
            a_datagram_takes_the_link_s_time_and_is_counted_and_captured,
            our_own_server_and_client_cross_it_by_tcp,
            our_own_server_and_client_cross_it_by_quic,
            a_client_s_rows_name_the_link_and_pool_and_plot_like_those_of_run,
            a_client_claims_no_link_that_it_did_not_cross,
            both_ends_of_quic_take_the_link_s_window,
            a_quic_server_on_a_wildcard_answers_from_the_address_that_was_called,
            both_commands_get_the_link_s_congestion_control,
            a_command_that_is_missing_or_dies_is_named,
            signals_are_passed_on_and_no_process_is_left,
            a_signal_does_not_excuse_a_server_that_fails_long_after_it,
            an_ordinary_user_s_commands_keep_their_ids_and_have_a_loopback,
        ],
    )
}

/// The shell's command for a peer.
fn playing(role: &str) -> String {
    format!("{ROLE}={role} \"$TESTS\"")
}

pub fn peer(role: &str) {
    let mut buffer = [0; 1000];
    match role {
        "echo" => {
            let socket = UdpSocket::bind("0.0.0.0:7").unwrap();
            while let Ok((length, from)) = socket.recv_from(&mut buffer) {
                socket.send_to(&buffer[..length], from).unwrap();
            }
        }
        "ping" => {
            let (socket, start) = (UdpSocket::bind("192.0.2.1:0").unwrap(), Instant::now());
            socket.send_to(&buffer[..972], "192.0.2.2:7").unwrap();
            assert_eq!(socket.recv(&mut buffer).unwrap(), 972);
            println!("echoed in {} ms", start.elapsed().as_millis());
        }
        "loopback" => {
            let socket = UdpSocket::bind("127.0.0.1:7").unwrap();
            socket.send_to(b"?", "127.0.0.1:7").unwrap();
            println!("loopback gave {}", socket.recv(&mut buffer).unwrap());
            let _ = std::io::stdin().read(&mut buffer);
        }
        "accept" | "connect" => {
            let socket = match role {
                "accept" => {
                    TcpListener::bind("192.0.2.2:7")
                        .unwrap()
                        .accept()
                        .unwrap()
                        .0
                }
                _ => TcpStream::connect("192.0.2.2:7").unwrap(),
            };
            let name = SockRef::from(&socket).tcp_congestion().unwrap();
            println!("congestion {}", String::from_utf8_lossy(&name));
            // The client waits for the server's close.
            if role == "connect" {
                assert_eq!((&socket).read(&mut buffer).unwrap(), 0);
            }
        }
        _ => panic!("no role {role}"),
    }
}

fn link(scratch: &Scratch, backend: Backend, flags: &str, server: &str, client: &str) -> Command {
    let mut command = scratch.command(&format!("link --network {backend} {flags} --server"));
    command.args([server, "--", "sh", "-c", client]);
    command.env("TESTS", std::env::current_exe().unwrap());
    command.env("NETBENCH", env!("CARGO_BIN_EXE_netbench"));
    command.stdin(Stdio::null());
    command
}

/// The standard output and error of a command that must exit with `code`.
fn ran(mut command: Command, code: i32) -> [String; 2] {
    let output = command.output().unwrap();
    let texts = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert_eq!(output.status.code(), Some(code), "{texts:?}");
    texts
}

/// Sends `signal` once the client has printed "begun".
fn signalled(mut command: Command, signal: Signal) -> Child {
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut line = String::new();
    (BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line)).unwrap();
    assert_eq!(line, "begun\n");
    kill(Pid::from_raw(child.id() as i32), signal).unwrap();
    child
}

fn echo() -> String {
    playing("echo")
}

fn a_datagram_takes_the_link_s_time_and_is_counted_and_captured(backend: Backend) {
    let scratch = Scratch::new();
    let flags = "--rtt 40ms --rate 400kbit --uplink 100kbit --pcap udp.pcapng";
    let (server, client) = (
        format!("sleep 0.3; {}", echo()),
        format!("{}; exit 7", playing("ping")),
    );
    let [stdout, stderr] = ran(link(&scratch, backend, flags, &server, &client), 7);
    let (_, time) = stdout.split_once("echoed in ").unwrap();
    assert!(time.split(' ').next().unwrap().parse::<u32>().unwrap() >= 40 + 20 + 80);
    for end in ["server", "client"] {
        let line = format!("to the {end}: 1 packets, 1000 bytes, 0 lost");
        assert!(stderr.contains(&line), "{stderr}");
    }
    let capture = fs::read(scratch.path("udp.pcapng")).unwrap();
    let count = |addresses: [u8; 8]| capture.windows(8).filter(|it| *it == addresses).count();
    assert_eq!(
        [[192, 0, 2, 1, 192, 0, 2, 2], [192, 0, 2, 2, 192, 0, 2, 1]].map(count),
        [1, 1]
    );
}

fn our_own_server_and_client_cross_it_by_tcp(backend: Backend) {
    let scratch = Scratch::new();
    scratch.succeed("cert make --auth ed25519 --ca ed25519 --name 192.0.2.2 --out pki");
    let both = "--protocol tls --kex x25519";
    let server = format!(
        "\"$NETBENCH\" server {both} --cert pki/server.pem --key pki/server.key --listen 0.0.0.0:443"
    );
    let client = format!(
        "\"$NETBENCH\" client {both} --auth ed25519 --roots pki/ca.pem --connect 192.0.2.2:443 \
         --samples 1 --out run"
    );
    ran(link(&scratch, backend, "--rtt 50ms", &server, &client), 0);
    let time: u64 = scratch.rows("run")[0]["sfin_recv_ns"].parse().unwrap();
    assert!(time >= 100_000_000);
}

const SERVER: &str = "\"$NETBENCH\" server --protocol tls --kex x25519 --cert pki/server.pem \
                      --key pki/server.key --listen 0.0.0.0:443";
const CLIENT: &str = "\"$NETBENCH\" client --protocol tls --kex x25519 --auth ed25519 \
                      --roots pki/ca.pem --samples 2 --cores 2";

fn with_certificates() -> Scratch {
    let scratch = Scratch::new();
    scratch.succeed(
        "cert make --auth ed25519 --ca ed25519 --name 192.0.2.2 --name 127.0.0.1 --out pki",
    );
    scratch
}

fn a_client_s_rows_name_the_link_and_pool_and_plot_like_those_of_run(backend: Backend) {
    let scratch = with_certificates();
    let is_packet = backend == Backend::Packet;
    scratch.write("rate.txt", "1\n2\n");
    let (flag, key) = match is_packet {
        true => ("--rate-trace rate.txt", "rate_trace = 'rate.txt'"),
        false => ("--rate 12Mbit", "rate = '12Mbit'"),
    };
    for rtt in [10, 20] {
        let client = format!("{CLIENT} --connect 192.0.2.2:443 --label Mine --out runs/{rtt}");
        let flags = format!("--rtt {rtt}ms --initcwnd 20 --mtu 1500 {flag}");
        ran(link(&scratch, backend, &flags, SERVER, &client), 0);
    }
    assert_eq!(scratch.path("runs/10/recordings").exists(), is_packet);
    scratch.succeed("report runs --out sweep.html");
    assert!(scratch.path("sweep-figures/sweep-1.svg").exists());
    scratch.fail(
        "run --resume --out runs/10",
        1,
        "measured by `netbench client`",
    );

    let experiment = format!(
        "samples = 1\n[[link]]\nrtt = '10ms'\ninitcwnd = 20\n{key}\n[[handshake]]\nlabel = 'Mine'\n\
         protocol = 'tls'\nkex = 'x25519'\nauth = 'ed25519'\nca = 'ed25519'"
    );
    scratch.write("same.toml", &experiment);
    scratch.succeed(&format!(
        "run same.toml --network {backend} --cores 2 --out runs/own"
    ));
    let cases = scratch.table("table runs").into_iter();
    let mut cases =
        Vec::from_iter(cases.map(|it| format!("{} {} {}", it["rtt_ms"], it["n"], it["network"])));
    cases.sort();
    assert_eq!(
        cases,
        ["10.0 3", "20.0 2"].map(|it| format!("{it} \"{backend}\""))
    );
}

fn a_client_claims_no_link_that_it_did_not_cross(backend: Backend) {
    let scratch = with_certificates();
    // Each has a server at its own end, where 192.0.2.2 is no farther than the loopback.
    let beside = |host, out| {
        format!(
            "mkfifo {out}.said; {SERVER} >{out}.said & read line <{out}.said && {CLIENT} --connect {host}:443 --out {out}"
        )
    };
    let server = format!("{}; echo >done; wait", beside("192.0.2.2", "far"));
    let client = format!(
        "read line <done; echo \"$NETBENCH_LINK\" >folder; {}",
        beside("127.0.0.1", "near")
    );
    let server = format!("mkfifo done; {server}");
    let [_, stderr] = ran(link(&scratch, backend, "--rtt 5ms", &server, &client), 0);
    assert_eq!(stderr.matches("does not cross").count(), 2, "{stderr}");
    for run in ["far", "near"] {
        let row = &scratch.rows(run)[0];
        assert_eq!([&row["network"], &row["rtt_ns"]], ["real", ""]);
    }

    let mut stale = scratch.command("client --protocol tls --kex x25519 --roots pki/ca.pem");
    stale.env("NETBENCH_LINK", scratch.read("folder").trim());
    assert!(ran(stale, 1)[1].contains("NETBENCH_LINK names no link that is open"));
    if backend == Backend::Packet {
        let client = format!("{CLIENT} --connect 192.0.2.2:443");
        let [_, stderr] = ran(
            link(&scratch, backend, "--drop-to-server 3", SERVER, &client),
            1,
        );
        assert!(stderr.contains("scripted losses"), "{stderr}");
    }
}

/// From a window of 2400 bytes, 10 kB take each end more than one flight. The default would hold them.
fn both_ends_of_quic_take_the_link_s_window(backend: Backend) {
    for payload in ["--request", "--response"] {
        let scratch = Scratch::new();
        let [server, client] =
            quic_commands(&scratch, "0.0.0.0", "192.0.2.2", &format!("{payload} 10kB"));
        ran(
            link(
                &scratch,
                backend,
                "--rtt 50ms --initcwnd 2",
                &server,
                &client,
            ),
            0,
        );
        // A Retry, the handshake, the exchange, and one more.
        assert!(crate::number(&scratch.rows("run")[0], "last_byte_ns") >= 4 * 50_000_000);
    }
}

/// The commands of a QUIC server on `wildcard`, and of a client of it at `host`.
fn quic_commands(scratch: &Scratch, wildcard: &str, host: &str, flags: &str) -> [String; 2] {
    scratch.succeed(&format!(
        "cert make --auth ed25519 --ca ed25519 --name {host} --out pki"
    ));
    let both = "--protocol tls --kex x25519 --transport quic --address retry";
    [
        format!("server --cert pki/server.pem --key pki/server.key --listen '{wildcard}:443'"),
        format!("client --auth ed25519 --roots pki/ca.pem --connect {host}:443 --samples 1 --out run {flags}"),
    ]
    .map(|command| format!("\"$NETBENCH\" {command} {both}"))
}

fn our_own_server_and_client_cross_it_by_quic(backend: Backend) {
    let scratch = Scratch::new();
    // Both ends probe for a larger MTU than the link's.
    let flags = "--request 100kB --response 100kB";
    let [server, client] = quic_commands(&scratch, "0.0.0.0", "192.0.2.2", flags);
    let counts = "grep ^Ip: /proc/net/snmp";
    let [server, client] = [server, client].map(|it| format!("NETBENCH_LINK= {it}"));
    let client = format!("{client} >/dev/null && {counts}");
    let [stdout, _] = ran(
        link(&scratch, backend, "--rtt 50ms --mtu 1300", &server, &client),
        0,
    );
    let time: u64 = scratch.rows("run")[0]["sfin_recv_ns"].parse().unwrap();
    assert!(time >= 100_000_000);
    let (names, values) = stdout.trim().split_once('\n').unwrap();
    let counts = Vec::from_iter(names.split(' ').zip(values.split(' ')));
    for name in ["FragCreates", "ReasmReqds"] {
        assert!(counts.contains(&(name, "0")), "{stdout}");
    }
}

/// Both run on the client's end, whose loopback would otherwise answer from 127.0.0.1.
fn a_quic_server_on_a_wildcard_answers_from_the_address_that_was_called(backend: Backend) {
    for wildcard in ["0.0.0.0", "[::]"] {
        let scratch = Scratch::new();
        let [server, client] = quic_commands(&scratch, wildcard, "127.0.0.2", "");
        let both = format!("mkfifo said; {server} >said & read line <said && {client}");
        ran(link(&scratch, backend, "", &echo(), &both), 0);
    }
}

fn both_commands_get_the_link_s_congestion_control(backend: Backend) {
    let scratch = Scratch::new();
    let [server, client] = ["accept", "connect"].map(playing);
    for (flags, expected) in [
        ("", "congestion cubic"),
        ("--congestion reno", "congestion reno"),
    ] {
        let texts = ran(link(&scratch, backend, flags, &server, &client), 0);
        assert!(
            texts.iter().all(|text| text.contains(expected)),
            "{texts:?}"
        );
    }
}

fn a_command_that_is_missing_or_dies_is_named(backend: Backend) {
    let scratch = Scratch::new();
    let dies = format!(
        "{} & until [ -e begun ]; do sleep 0.05; done; kill -9 $$",
        echo()
    );
    let on_loopback = playing("loopback");
    for (flags, server, client, code, words) in [
        (
            "",
            "no-such-server",
            "true",
            1,
            "(command not found) before it listened",
        ),
        ("", "true", "true", 1, "status 0 before it listened"),
        (
            "--listen-timeout 1s",
            &on_loopback,
            "true",
            1,
            "did not listen within 1s",
        ),
        (
            "",
            &dies,
            "touch begun; sleep 600",
            1,
            "killed by SIGKILL, so the client was stopped",
        ),
        (
            "",
            &echo(),
            "kill -9 $$",
            137,
            "the client's command was killed by SIGKILL",
        ),
        (
            "--loss 90% --burst 2",
            "true",
            "true",
            2,
            "burst must be at least",
        ),
    ] {
        let [_, stderr] = ran(link(&scratch, backend, flags, server, client), code);
        assert!(stderr.contains(words), "{server}: {stderr}");
    }
    let simulated = link(&scratch, Backend::Sim, "", "true", "true");
    assert!(ran(simulated, 1)[1].contains("does not support real sockets or commands"));
    let mut missing = scratch.command("link --server");
    missing.args([&echo(), "--", "no-such-client"]);
    missing.env("TESTS", std::env::current_exe().unwrap());
    assert!(ran(missing, 1)[1].contains("cannot run no-such-client: No such file"));
}

fn signals_are_passed_on_and_no_process_is_left(backend: Backend) {
    let scratch = Scratch::new();
    let stubborn = "(trap '' TERM; setsid sleep 600 &)";
    let server = format!("{stubborn}; {}", echo());
    let client = format!("{stubborn}; trap 'exit 9' TERM; echo begun; while :; do sleep 0.1; done");
    for (signal, code) in [(Signal::SIGTERM, Some(9)), (Signal::SIGKILL, None)] {
        let child = signalled(link(&scratch, backend, "", &server, &client), signal);
        let start = Instant::now();
        // Each process holds these pipes, so they end with the last. A `sleep` would outlast this.
        assert_eq!(child.wait_with_output().unwrap().status.code(), code);
        assert!(start.elapsed().as_secs() < 500);
    }
}

fn a_signal_does_not_excuse_a_server_that_fails_long_after_it(backend: Backend) {
    let scratch = Scratch::new();
    let server = format!(
        "trap '' USR1; {} & until [ -e signalled ]; do sleep 0.05; done; sleep 3; exit 7",
        echo()
    );
    let client =
        "trap ': >signalled' USR1; echo begun; while [ $((n += 1)) -lt 600 ]; do sleep 0.1; done";
    let child = signalled(
        link(&scratch, backend, "", &server, client),
        Signal::SIGUSR1,
    );
    let output = child.wait_with_output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1), "{stderr}");
    let words = "exited with status 7, so the client was stopped";
    assert!(stderr.contains(words), "{stderr}");
}

fn an_ordinary_user_s_commands_keep_their_ids_and_have_a_loopback(backend: Backend) {
    let scratch = Scratch::new();
    let client = format!(
        "echo ids $(id -u) $(id -g) $(cat /proc/$$/comm); {}",
        playing("loopback")
    );
    let mut command = link(&scratch, backend, "", &echo(), &client);
    let owner = fs::metadata(scratch.path("")).unwrap();
    let mut ids = (owner.uid(), owner.gid());
    if ids.0 == 0 {
        // The build folder may be closed to others.
        ids = (12345, 23456);
        std::os::unix::fs::chown(scratch.path(""), Some(ids.0), Some(ids.1)).unwrap();
        fs::copy(command.get_program(), scratch.path("netbench")).unwrap();
        fs::copy(std::env::current_exe().unwrap(), scratch.path("tests")).unwrap();
        let mut other = Command::new(scratch.path("netbench"));
        other.args(command.get_args()).uid(ids.0).gid(ids.1);
        other
            .env("TESTS", scratch.path("tests"))
            .stdin(Stdio::null());
        other.current_dir(scratch.path(""));
        command = other;
    }
    let [stdout, _] = ran(command, 0);
    assert!(
        stdout.starts_with(&format!("ids {} {} sh\n", ids.0, ids.1)),
        "{stdout}"
    );
    assert!(stdout.contains("loopback gave 1"), "{stdout}");
}
