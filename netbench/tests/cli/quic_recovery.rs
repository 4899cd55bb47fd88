//! No loss stalls a handshake whose window is full of packets that the peer has no keys for.

use crate::Scratch;

/// Each hello takes three datagrams, and what follows it is more than a window.
const HANDSHAKES: &str = "
algorithm = [
    { name = 'share', kind = 'kem', public_key = 3000, ciphertext = 3000 },
    { name = 'sig', kind = 'signature', public_key = 32, signature = 64 },
    { name = 'long', kind = 'signature', public_key = 32, signature = 3000 },
    { name = 'huge', kind = 'signature', public_key = 32, signature = 20000 },
]
handshake = [
    { label = 'certificate', auth = 'huge', COMMON },
    { label = 'early request', auth = 'sig', early_data = true, request = '16kB', COMMON },
    { label = 'second hello', auth = 'sig', early_data = true, request = '16kB', key_shares = 'x25519', COMMON },
    { label = 'early response', auth = 'sig', early_data = true, response = '50kB', COMMON },
    { label = 'request after a certificate', auth = 'long', mutual = true, request = '50kB', COMMON },
]";
const COMMON: &str =
    "protocol = 'tls', kex = 'share', ca = 'sig', transport = 'quic', address = 'token'";

#[test]
fn any_one_or_two_early_losses_are_repaired() {
    let drops = (1..=12).flat_map(|n| [format!("{n}"), format!("{n},{}", n + 1)]);
    let drops = Vec::from_iter(drops);
    let scratch = Scratch::new();
    let text = format!(
        "samples = 1\ntimeout = '10s'\n{}\n\
         [[link]]\nrtt = '100ms'\ndrop_to_client = {drops:?}\n\
         [[link]]\nrtt = '100ms'\ndrop_to_server = {drops:?}",
        HANDSHAKES.replace("COMMON", COMMON)
    );
    scratch.write("e.toml", &text);
    scratch.succeed("run e.toml --out run --network sim");
    let rows = scratch.rows("run");
    assert_eq!(rows.len(), 5 * 2 * drops.len());

    // The loss shows after one round trip, and is repaired in the second. What the client had
    // discarded then takes two or three more.
    let halved = |row: &&std::collections::HashMap<String, String>| {
        row["label"] == "certificate" && row["drop_to_client"] == "3"
    };
    let ns: u64 = rows.iter().find(halved).unwrap()["sfin_recv_ns"]
        .parse()
        .unwrap();
    assert!((400_000_000..550_000_000).contains(&ns), "{ns}");
}

/// A client probes with its request while its own certificate is still leaving.
#[test]
fn a_small_window_does_not_fill_with_probes() {
    let scratch = Scratch::new();
    let text = format!(
        "samples = 20\nseed = 1\ntimeout = '60s'\n{}\n\
         [[link]]\nrtt = '40ms'\nloss = '8%'\ninitcwnd = 2",
        HANDSHAKES
            .replace("COMMON", COMMON)
            .replace("'long', mutual", "'huge', mutual")
    );
    scratch.write("e.toml", &text);
    scratch.succeed("run e.toml --out run --network sim");
    assert_eq!(scratch.rows("run").len(), 5 * 20);
}

/// In the last attempt, the client's window fills with probes under keys that the server has dropped.
#[test]
fn a_lost_confirmation_is_repaired() {
    let scratch = Scratch::new();
    scratch.write("e.toml", "samples = 18\nseed = 3\ntimeout = '60s'\nalgorithm = [\
         { name = 'share', kind = 'kem', public_key = 3000, ciphertext = 5000 },\
         { name = 'nike', kind = 'nike', public_key = 3000 },\
         { name = 'huge', kind = 'signature', public_key = 32, signature = 20000 }]\n\
         link = { rtt = '40ms', rate = '2Mbit', loss = '8%' }\n\
         [handshake]\nprotocol = 'optls'\nkex = 'share'\nauth = 'nike'\nca = 'huge'\nmutual = true\n\
         transport = 'quic'\naddress = 'token'\nrequest = '30kB'\nresponse = '30kB'");
    scratch.succeed("run e.toml --out run --network sim");
    let trace = scratch.succeed("trace --from run --case 1 --sample 18");
    assert!(trace.contains("lost: HANDSHAKE_DONE"), "{trace}");
}

/// The server reaches the amplification limit, and the client has only early data in flight.
#[test]
fn a_client_with_early_data_probes() {
    let scratch = Scratch::new();
    scratch.write("e.toml", "samples = 1\ntimeout = '60s'\nalgorithm = [\
         { name = 'share', kind = 'kem', public_key = 3000, ciphertext = 5000 },\
         { name = 'sig', kind = 'signature', public_key = 32, signature = 64 }]\n\
         [link]\nrtt = '40ms'\nrate = '100Mbit'\ndrop_to_client = '3,6,16,18'\ndrop_to_server = '5,8'\n\
         [handshake]\nprotocol = 'tls'\nkex = 'share'\nauth = 'sig'\nca = 'sig'\nearly_data = true\n\
         transport = 'quic'\nrequest = '100B'\nresponse = '30kB'");
    scratch.succeed("run e.toml --out run --network sim");
    let ns: u64 = scratch.rows("run")[0]["first_byte_ns"].parse().unwrap();
    // Its hello is acknowledged at 141 ms, and it probes 120 ms later. Three round trips follow.
    assert!((300_000_000..400_000_000).contains(&ns), "{ns}");
}
