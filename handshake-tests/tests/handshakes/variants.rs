//! Protocols with single messages changed.

use std::sync::Arc;

use handshake_tests::Pair;
use suites::Zlib;
use tls_engine::handshake::{Handshake, Variant};
use tls_engine::{Alert, Error, Fault, HandshakeType as T, Side};

use crate::support::{assert_refusal, assert_success, end, sent_in_handshake};

fn with(mut pair: Pair, change: impl FnOnce(Variant) -> Variant) -> Pair {
    pair.client.protocol = Arc::new(change(Variant::of(pair.client.protocol.clone())));
    pair.server.protocol = pair.client.protocol.clone();
    pair
}

fn five_bytes(_: &Handshake) -> Result<Vec<u8>, Error> {
    Ok(vec![7; 5])
}

fn accept(_: &Handshake, _: &[u8]) -> Result<(), Error> {
    Ok(())
}

/// Changes of each kind. None checks its bytes, which only the transcript then protects.
fn unchecked(variant: Variant) -> Variant {
    variant
        .add_field(Side::Client, T::CLIENT_HELLO, "hint", five_bytes, accept)
        .add_field(Side::Server, T::SERVER_HELLO, "answer", five_bytes, accept)
        .add_field(
            Side::Client,
            T::KEM_ENCAPSULATION,
            "tail",
            five_bytes,
            accept,
        )
        .add_message(
            Side::Server,
            T::ENCRYPTED_EXTENSIONS,
            "Notice",
            five_bytes,
            accept,
        )
        .rewrite(
            Side::Server,
            T::CERTIFICATE,
            "LongerCertificate",
            |_, body| Ok([body, &[7]].concat()),
            |_, body| Ok(body[..body.len() - 1].to_vec()),
        )
}

#[test]
fn every_flow_takes_the_changes() {
    for (name, pair) in Pair::every_flow() {
        if pair.client.compression.is_empty() {
            let (plain, varied) = (pair.run(), with(pair, unchecked).run());
            assert_success(&varied, &name);
            let [plain, varied] = [plain, varied].map(|it| it.client.connection);
            assert_eq!(plain.is_resumed(), varied.is_resumed(), "{name}");
            assert_eq!(plain.early_data(), varied.early_data(), "{name}");
        }
    }
}

#[test]
fn each_change_adds_its_bytes_and_its_header() {
    let sent = |pair: &Pair, side| {
        let messages = sent_in_handshake(&end(&pair.run(), side).log);
        Vec::from_iter(messages.iter().map(|it| it.bytes.len()))
    };
    let plain = Pair::kemtls();
    let varied = with(plain.clone(), unchecked);
    let [client, server] = [Side::Client, Side::Server].map(|side| sent(&plain, side));
    assert_eq!(
        sent(&varied, Side::Client),
        [client[0] + 4 + 5, client[1] + 3 + 5, client[2]]
    );
    assert_eq!(
        sent(&varied, Side::Server),
        [
            server[0] + 3 + 5,
            server[1],
            4 + 5,
            server[2] + 1,
            server[3]
        ]
    );
}

#[test]
fn the_transcript_covers_bytes_that_no_change_checks() {
    let notice = T(0xe3);
    let places = [
        (Side::Server, T::SERVER_HELLO),
        (Side::Server, notice),
        (Side::Server, T::CERTIFICATE),
        (Side::Client, T::KEM_ENCAPSULATION),
    ];
    for (plain, count) in [(Pair::tls(), 3), (Pair::optls(), 3), (Pair::kemtls(), 4)] {
        for &(sender, target) in &places[..count] {
            let mut pair = with(plain.clone(), unchecked);
            pair.side(sender).lab.fault = Some(Fault::new(move |kind, message| {
                if kind == target {
                    assert_eq!(message.pop(), Some(7));
                    message.push(8);
                }
            }));
            let outcome = pair.run();
            for end in [&outcome.client, &outcome.server] {
                assert!(!end.connection.is_established(), "{target}");
            }
        }
    }
}

#[test]
fn a_restored_proof_is_still_verified() {
    for plain in [Pair::tls(), Pair::optls()] {
        let pair = with(plain, |variant| {
            let damage = |_: &Handshake, body: &[u8]| {
                let mut body = body.to_vec();
                *body.last_mut().unwrap() ^= 1;
                Ok(body)
            };
            let keep = |_: &Handshake, body: &[u8]| Ok(body.to_vec());
            variant.rewrite(Side::Server, T::CERTIFICATE_VERIFY, "Lossy", damage, keep)
        });
        let name = Error::BadCertificateVerify.name();
        assert_refusal(&pair.run(), Side::Client, name, Alert::DECRYPT_ERROR);
    }
}

#[test]
fn a_later_change_can_answer_an_earlier_one() {
    let answering = |name| {
        with(Pair::optls(), |it| {
            let answer = move |hs: &Handshake| Ok([hs.addition(name)?, vec![1]].concat());
            let check = |hs: &Handshake, body: &[u8]| {
                assert_eq!(body, [7, 7, 7, 7, 7, 1]);
                assert_eq!(hs.addition("challenge")?, [7; 5]);
                Ok(())
            };
            it.add_field(
                Side::Client,
                T::CLIENT_HELLO,
                "challenge",
                five_bytes,
                accept,
            )
            .add_message(
                Side::Server,
                T::ENCRYPTED_EXTENSIONS,
                "Answer",
                answer,
                check,
            )
        })
    };
    assert_success(&answering("challenge").run(), "an answer");
    let unknown = answering("other").run();
    assert!(matches!(
        unknown.server.connection.error(),
        Some(Error::Misuse(_))
    ));
}

#[test]
fn a_failed_check_ends_the_handshake() {
    const WRONG: Error = Error::IllegalParameter("a wrong value");
    let refuse = |_: &Handshake, _: &[u8]| Err(WRONG);
    let pairs = [
        with(Pair::tls(), |it| {
            it.add_field(Side::Client, T::CLIENT_HELLO, "a", five_bytes, refuse)
        }),
        with(Pair::kemtls(), |it| {
            it.add_field(Side::Client, T::KEM_ENCAPSULATION, "a", five_bytes, refuse)
        }),
        with(Pair::kemtls(), |it| {
            it.add_message(Side::Client, T::KEM_ENCAPSULATION, "A", five_bytes, refuse)
        }),
    ];
    for pair in pairs {
        assert_eq!(pair.run().server.connection.error(), Some(&WRONG));
    }
}

#[test]
fn changes_that_no_finished_would_cover_are_refused() {
    let refusal = |pair: Pair| pair.client.check(Side::Client).unwrap_err().to_string();
    let late = with(Pair::tls(), |it| {
        it.add_message(Side::Client, T::FINISHED, "Late", five_bytes, accept)
    });
    assert!(refusal(late).contains("Late: the client's Finished cannot be changed"));
    let unsent = with(Pair::tls(), |it| {
        it.add_field(
            Side::Client,
            T::ENCRYPTED_EXTENSIONS,
            "Odd",
            five_bytes,
            accept,
        )
    });
    assert!(refusal(unsent).contains("Odd: a client never sends EncryptedExtensions"));
    let compressed = with(Pair::tls().compressed(&Zlib), unchecked);
    assert!(refusal(compressed).contains("cannot also be compressed"));
}
