use super::quic::{Outline, finished_by_size};
use super::*;
use crate::case::Proof;

/// The client's records, each of a type and a length, are sent at 0, 1, 2 ms, and all again at 99.
fn seen_in(proof: Proof, records: &[(u8, u8)]) -> (Option<u128>, bool) {
    let (mut client, mut offset) = (Pieces::default(), 0);
    for (ms, &(kind, len)) in (0..).zip(records) {
        let record = [&[kind, 3, 3, 0, len][..], &vec![1; len.into()]].concat();
        let end = offset + record.len();
        client.0.push((offset, record, Duration::from_millis(ms)));
        offset = end;
    }
    (client.0).push((0, client.joined(), Duration::from_millis(99)));
    let secrets = Secrets {
        log: "",
        client_random: String::new(),
        suite: CipherSuite::Aes128GcmSha256,
    };
    let seen = tcp::read_streams(&[client, Pieces::default()], proof, &secrets).seen;
    (seen.finished.map(|at| at.as_millis()), seen.alert.is_some())
}

#[test]
fn a_sealed_finished_is_told_from_what_may_come_before_it() {
    let [change, alert, no_certificate, finished, long] =
        [(20, 1), (23, 19), (23, 25), (23, 53), (23, 200)];
    let signed = |records: &[_]| seen_in(Proof::Signature, records);
    assert_eq!(signed(&[change, finished, long, alert]), (Some(1), false));
    assert_eq!(signed(&[no_certificate, finished]), (Some(1), false));
    assert_eq!(signed(&[change, alert, long]), (None, true));
    assert_eq!(signed(&[change]), (None, false));
    assert_eq!(seen_in(Proof::Kem, &[long, finished]), (Some(1), false));
    assert_eq!(seen_in(Proof::Kem, &[long, alert]), (None, true));
}

#[test]
fn a_stream_ends_at_its_first_gap_in_whatever_order_it_came() {
    let pieces = [(2, "cde"), (9, "x"), (0, "abc"), (1, "b")];
    let pieces = pieces.map(|(offset, text)| (offset, text.into(), Duration::ZERO));
    assert_eq!(Pieces(pieces.into()).joined(), b"abcde");
}

#[test]
fn over_quic_neither_padding_nor_a_copy_passes_for_the_finished() {
    // From the client: `r` has room, `s` a short header, and `b` both. `-` is the server's.
    let place = |datagrams: &str| {
        let outline = |(ms, kind)| Outline {
            from: [Side::Client, Side::Server][usize::from(kind == '-')],
            at: Duration::from_millis(ms),
            has_room: "rb-".contains(kind),
            has_short_header: "sb-".contains(kind),
        };
        let outlines = Vec::from_iter((0..).zip(datagrams.chars()).map(outline));
        finished_by_size(&outlines).map(|at| at.as_millis())
    };
    let cases = ["-r-b-r", "-r-rsr", "-r-s", "-rr-s", "-r-"];
    assert_eq!(cases.map(place), [Some(3), Some(3), Some(1), None, None]);
}
