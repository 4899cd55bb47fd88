//! `server_command` and `client_command`, with our own program and the shell as the commands.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use linkemu::Backend;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use test_harness::{Trial, named, on_each};

use crate::scratch::{Running, eventually};
use crate::{Scratch, WITH_PACKETS, number, usable};

const BOTH: &str =
    "--protocol $NETBENCH_PROTOCOL --kex $NETBENCH_KEX --transport $NETBENCH_TRANSPORT";
const TLS: &str = "protocol = 'tls'\nkex = 'x25519'\nauth = 'ed25519'\nca = 'ed25519'";
const RTT_NS: u64 = 20_000_000;

pub fn tests() -> Vec<Trial> {
    let mut tests = on_each(
        WITH_PACKETS,
        usable,
        named![either_end_or_both_can_be_a_command],
    );
    tests.extend(on_each(
        &[Backend::Packet],
        usable,
        named![
            a_lost_syn_counts_and_a_lost_finished_is_still_found,
            a_client_that_goes_wrong_is_a_failed_row_with_its_cause,
            a_server_that_goes_wrong_is_named_with_its_last_output,
            a_stopped_run_leaves_no_process_or_key_and_resumes_from_anywhere,
        ],
    ));
    tests
}

fn server() -> String {
    format!(
        "$NETBENCH server {BOTH} --listen $NETBENCH_HOST:$NETBENCH_PORT --cert $NETBENCH_CERT \
         --key $NETBENCH_KEY"
    )
}

fn client() -> String {
    format!(
        "$NETBENCH client {BOTH} --auth $NETBENCH_AUTH --connect $NETBENCH_HOST:$NETBENCH_PORT \
         --roots $NETBENCH_CA --samples 1 --out $NETBENCH_SCRATCH/run"
    )
}

/// An empty command is left out.
fn table(settings: &str, server: &str, client: &str) -> String {
    let commands = [("server", server), ("client", client)].into_iter();
    let given = commands.filter(|(_, line)| !line.is_empty());
    let lines = given.map(|(end, line)| format!("{end}_command = '''{line} '''\n"));
    format!("[[handshake]]\n{settings}\n{}", String::from_iter(lines))
}

/// The rows of one attempt at each case, in the order of the cases.
fn rows_of(scratch: &Scratch, backend: Backend, text: &str) -> Vec<HashMap<String, String>> {
    scratch.write("e.toml", &format!("samples = 1\n{text}"));
    let ran = scratch.run(&format!(
        "run e.toml --allow-commands --network {backend} --out r"
    ));
    assert!(ran.stderr.contains("the samples are in"), "{}", ran.stderr);
    eventually("no process is left", || scratch.processes() == 0);
    let mut rows = scratch.rows("r");
    rows.sort_by_key(|row| number(row, "case"));
    rows
}

fn either_end_or_both_can_be_a_command(backend: Backend) {
    let (scratch, server, client) = (Scratch::new(), server(), client());
    let over_both = format!("{TLS}\ntransport = ['tcp', 'quic']");
    let text = [
        "link = { rtt = '20ms' }\n".to_owned(),
        table(&format!("{TLS}\nchain = true\npadding = 100"), &server, ""),
        table(&over_both, "", &client),
        table(
            &over_both
                .replace("'tls'", "'kemtls'")
                .replace("auth = 'ed25519'", ""),
            &server,
            &client,
        ),
    ];
    let rows = rows_of(&scratch, backend, &text.concat());
    assert_eq!(rows.len(), 5);
    for row in &rows {
        assert_eq!(row["outcome"], "ok", "{}", row["detail"]);
        let trips = 1 + u64::from(row["transport"] == "tcp");
        assert!(number(row, "cfin_sent_ns") >= trips * RTT_NS);
        let is_ours = row["client_command"].is_empty();
        assert_eq!(number(row, "chain_checked"), u64::from(is_ours));
        for column in ["sfin_recv_ns", "first_byte_ns", "client_cpu_ns"] {
            assert_eq!(row[column].is_empty(), !is_ours, "{column}");
        }
        assert_eq!(row["server_cpu_ns"], "");
    }
    let table = scratch.succeed("table r --format markdown");
    assert!(
        table.contains("Timed from packets") && table.contains("only declared"),
        "{table}"
    );
    scratch.fail("table r --metric first-byte", 0, "--metric cfin");
    scratch.succeed("report r --out r.html");
}

/// TCP resends a SYN after a second. The client's fourth packet is its Finished, after the ACK and its hello.
fn a_lost_syn_counts_and_a_lost_finished_is_still_found(backend: Backend) {
    let links = "link = { rtt = '20ms', drop_to_server = ['1', '4,5'] }\n";
    let rows = rows_of(
        &Scratch::new(),
        backend,
        &(links.to_owned() + &table(TLS, "", &client())),
    );
    assert!(rows.iter().all(|row| row["outcome"] == "ok"), "{rows:?}");
    assert!(number(&rows[0], "connect_ns") > 40 * RTT_NS);
    assert!(number(&rows[1], "cfin_sent_ns") >= 2 * RTT_NS);
}

fn a_client_that_goes_wrong_is_a_failed_row_with_its_cause(backend: Backend) {
    let scratch = Scratch::new();
    scratch.succeed("cert make --auth ed25519 --ca ed25519 --out other");
    let (server, client) = (server(), client());
    let quic = format!("{TLS}\ntransport = 'quic'");
    let other_group = |line: &str| line.replace("$NETBENCH_KEX", "secp256r1");
    let distrusting = client.replace("$NETBENCH_CA", "other/ca.pem") + "; true";
    let retried = client.clone() + " --key-shares secp256r1";
    let cases = [
        (
            table(TLS, "", "no-such-program"),
            "command",
            "no-such-program",
        ),
        (
            table(TLS, "", "seq 100000; exit 3"),
            "command",
            "99999 | 100000",
        ),
        (
            table(TLS, "", "true"),
            "command",
            "opened no tcp connection",
        ),
        (
            table(TLS, "", &format!("{client}; exit 4")),
            "command",
            "status 4",
        ),
        (
            table(TLS, "", &distrusting),
            "alert_received",
            "the client sent an alert",
        ),
        (
            table(&quic, "", &distrusting),
            "alert_received",
            "the alert bad_certificate",
        ),
        (table(TLS, "", &retried), "hello_retry", "HelloRetryRequest"),
        (
            table(&quic, "", &retried),
            "hello_retry",
            "HelloRetryRequest",
        ),
        (
            table(TLS, &other_group(&server), &other_group(&client)),
            "settings_mismatch",
            "was secp256r1",
        ),
        (
            table(&quic, &other_group(&server), &other_group(&client)),
            "settings_mismatch",
            "was secp256r1",
        ),
    ];
    let tables = String::from_iter(cases.iter().map(|it| &*it.0));
    let rows = rows_of(
        &scratch,
        backend,
        &format!("link = {{ rtt = '1ms' }}\n{tables}"),
    );
    assert_eq!(rows.len(), cases.len());
    for (row, (_, cause, words)) in rows.iter().zip(cases) {
        let detail = &row["detail"];
        assert_eq!(
            [&*row["outcome"], &row["cause"], &row["cfin_sent_ns"]],
            ["failed", cause, ""],
            "{detail}"
        );
        assert!(detail.contains(words) && detail.len() < 3000, "{detail}");
    }

    let text = "timeout = '200ms'\nlink = { rtt = '1ms' }\n".to_owned()
        + &table(TLS, "", "sleep 999 & sleep 999");
    let rows = rows_of(&Scratch::new(), backend, &text);
    assert!(
        rows[0]["detail"].contains("connection within 200ms"),
        "{rows:?}"
    );
}

fn a_server_that_goes_wrong_is_named_with_its_last_output(backend: Backend) {
    let (scratch, link) = (Scratch::new(), "link = { rtt = '1ms' }\n");
    for (command, words) in [
        ("no-such-program", "(command not found) before it listened"),
        (
            "echo oh; echo no >&2; exit 3",
            "status 3 before it listened; the server's last output: oh | no",
        ),
        ("sleep 999", "did not listen within 10s"),
    ] {
        scratch.write("e.toml", &(link.to_owned() + &table(TLS, command, "")));
        scratch.fail(
            &format!("run e.toml --allow-commands --network {backend} --out r"),
            1,
            words,
        );
        assert!(!scratch.path("r").exists());
    }
    let chained = format!("{TLS}\nchain = true");
    let text = [
        link.to_owned(),
        table(TLS, &server().replace("$NETBENCH_KEX", "secp256r1"), ""),
        table(
            &chained,
            &server().replace("$NETBENCH_CERT", "$NETBENCH_LEAF"),
            "",
        ),
        // It dies once its client has begun, which would wait for ever.
        table(
            TLS,
            &(server() + " & until test -e begun; do sleep 0.1; done; exit 5"),
            ": >begun; sleep 999",
        ),
    ];
    let rows = rows_of(&scratch, backend, &text.concat());
    assert!(
        rows.iter().all(|row| row["outcome"] == "failed"),
        "{rows:?}"
    );
    assert!(rows[2]["detail"].starts_with("the server's command exited with status 5"));
}

fn a_stopped_run_leaves_no_process_or_key_and_resumes_from_anywhere(backend: Backend) {
    let scratch = Scratch::new();
    let settings = format!("{TLS}\nlabel = '$(touch ran) <b>'");
    let line = format!(
        "test -e go || {{ echo $NETBENCH_LABEL >label; ls -l $NETBENCH_KEY >new; mv new key; sleep 999; }}; {}",
        client()
    );
    let text = "samples = 2\nlink = { rtt = '1ms' }\n".to_owned() + &table(&settings, "", &line);
    scratch.write("e.toml", &text);
    let run = format!("run e.toml --allow-commands --network {backend} --out r");
    let mut running = Running::start(&scratch, &run);
    eventually("the client has begun", || scratch.path("key").exists());
    kill(Pid::from_raw(running.0.id() as i32), Signal::SIGINT).unwrap();
    assert_eq!(running.0.wait().unwrap().code(), Some(130));
    let listing = scratch.read("key");
    let key = Path::new(listing.split_whitespace().last().unwrap());
    assert!(listing.starts_with("-rw-------"), "{listing}");
    eventually("all is gone", || scratch.processes() == 0 && !key.exists());
    assert!(
        scratch
            .read("log")
            .contains("--resume --out r --allow-commands")
    );
    assert_eq!(scratch.read("label"), "$(touch ran) <b>\n");
    assert!(!scratch.path("ran").exists());

    scratch.write("go", "");
    fs::remove_file(scratch.path("e.toml")).unwrap();
    scratch.fail("run --resume --out r", 2, "--allow-commands");
    let mut resume = scratch.command("run --resume --out . --allow-commands --jobs 2");
    assert!(
        resume
            .current_dir(scratch.path("r"))
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!(scratch.rows("r").len(), 2);
    scratch.succeed("report r --out r.html");
    assert!(!scratch.read("r.html").contains(") <b>"));
}
