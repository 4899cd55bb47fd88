//! Table 6 of "Optimizations and Practicality of High-Security CSIDH".

use crate::case::Keys::{Ephemeral, Reused};
use crate::case::{Case, DEFAULT_SIGNATURE, Handshake, Keys, LinkSpec};

pub(crate) const SOURCE: &str = "Table 6 of \"Optimizations and Practicality of High-Security \
     CSIDH\": means of 8000 serial handshakes on other hardware (Intel Xeon Gold 6230, 80 pairs on \
     40 cores)";

/// Why a ratio to the paper is not our gain.
pub(crate) const CAVEAT: &str = "the paper's mean over our mean. It is no speed-up: the paper \
     had other CPUs, and its 80 pairs shared one link and its rate limit.";

/// Round-trip time in nanoseconds, and bits per second.
const LINKS: [(u64, u64); 2] = [(30_900_000, 1_000_000_000), (195_500_000, 10_000_000)];

/// The handshake; KEX and Auth bytes; SFIN received and CFIN sent on each link, in milliseconds.
type Row = (
    &'static str,
    Keys,
    [&'static str; 2],
    [u64; 2],
    [[u64; 2]; 2],
);

/// Under our names. The paper's Kyber and Dilithium are drafts of the same sizes as the standards.
#[rustfmt::skip]
const ROWS: [Row; 13] = [
    ("optls",  Reused,    ["dcsidh-2048"; 2],         [544, 938],   [[24468; 2], [24288; 2]]),
    ("optls",  Reused,    ["ctidh-2048"; 2],          [512, 922],   [[7346; 2],  [7203; 2]]),
    ("optls",  Reused,    ["ctidh-4096"; 2],          [1024, 1178], [[36321; 2], [36299; 2]]),
    ("optls",  Reused,    ["ctidh-5120"; 2],          [1280, 1306], [[28701; 2], [28580; 2]]),
    ("optls",  Ephemeral, ["dcsidh-2048"; 2],         [544, 938],   [[43642; 2], [43486; 2]]),
    ("optls",  Ephemeral, ["ctidh-2048"; 2],          [512, 922],   [[10042; 2], [9882; 2]]),
    ("optls",  Ephemeral, ["ctidh-4096"; 2],          [1024, 1178], [[50039; 2], [49951; 2]]),
    ("optls",  Ephemeral, ["ctidh-5120"; 2],          [1280, 1306], [[42383; 2], [42163; 2]]),
    ("tls",    Ephemeral, ["mlkem512", "falcon512"],  [1568, 2229], [[64; 2],    [428; 2]]),
    ("tls",    Ephemeral, ["mlkem512", "mldsa44"],    [1568, 4398], [[63; 2],    [519; 2]]),
    ("tls",    Ephemeral, ["mlkem768", "falcon1024"], [2272, 3739], [[65; 2],    [497; 2]]),
    ("kemtls", Ephemeral, ["mlkem512"; 2],            [1568, 2234], [[94, 63],   [593, 396]]),
    ("kemtls", Ephemeral, ["mlkem768"; 2],            [2272, 2938], [[94, 63],   [597, 400]]),
];

/// What the paper gives for a case.
pub(crate) struct Published {
    pub kex_bytes: u64,
    pub auth_bytes: u64,
    pub sfin_recv_ms: u64,
    pub cfin_sent_ms: u64,
}

/// The schedule is ours to improve, so it need not match. Neither `pregen` nor `reused` makes a key
/// while the clock runs, so both stand beside the paper's "pregen".
pub(crate) fn find(case: &Case) -> Option<Published> {
    let handshake = &case.handshake;
    let (mut plain, mut terms) = (Handshake::default(), handshake.terms());
    (plain.chain.ca, terms.machine) = (DEFAULT_SIGNATURE.to_owned(), "");
    if terms != plain.terms() {
        return None;
    }
    let keys = match handshake.keys {
        Keys::Pregen => Reused,
        other => other,
    };
    let wanted = (
        handshake.protocol.bare_name(),
        keys,
        [handshake.kex.as_str(), &handshake.auth],
    );
    let (.., [kex_bytes, auth_bytes], times) = *ROWS.iter().find(|r| (r.0, r.1, r.2) == wanted)?;
    let is_ours = |&(rtt_ns, rate_bps): &(u64, u64)| {
        let theirs = LinkSpec {
            rtt_ns: Some(rtt_ns),
            rate_bps: Some(rate_bps),
            ..LinkSpec::default()
        };
        theirs.normalised() == case.link.normalised()
    };
    let [sfin_recv_ms, cfin_sent_ms] = times[LINKS.iter().position(is_ours)?];
    Some(Published {
        kex_bytes,
        auth_bytes,
        sfin_recv_ms,
        cfin_sent_ms,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Sizes from FIPS 203, FIPS 204 and the Falcon specification catch a misplaced row.
    #[test]
    fn the_byte_counts_follow_from_the_algorithms() {
        let key_and_reply = |name| match name {
            "dcsidh-2048" => (272, 272),
            "ctidh-2048" => (256, 256),
            "ctidh-4096" => (512, 512),
            "ctidh-5120" => (640, 640),
            "mlkem512" => (800, 768),
            "mlkem768" => (1184, 1088),
            "falcon512" => (897, 666),
            "falcon1024" => (1793, 1280),
            "mldsa44" => (1312, 2420),
            other => panic!("{other}"),
        };
        for (protocol, _, [kex, auth], bytes, _) in ROWS {
            let (kex, auth) = (key_and_reply(kex), key_and_reply(auth));
            let proof = if protocol == "optls" { 0 } else { auth.1 };
            assert_eq!(bytes, [kex.0 + kex.1, auth.0 + proof + 666]);
        }
    }
}
