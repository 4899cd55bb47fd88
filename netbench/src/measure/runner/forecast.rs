//! Predicts how long attempts take, from one timed key of each algorithm. It is never a result.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::time::{Duration, Instant};

use linkemu::Backend;
use suites::Registry;
use tls_engine::pace::work_time;
use tls_engine::{AlgorithmKind, Side};

use crate::Result;
use crate::case::{
    Address, Carriage, Declared, Design, Handshake, Keys, LinkSpec, Metric, Proof, Schedule,
    Settings,
};

/// After the response: the close, and the last ACK's way there.
const CLOSING_ROUND_TRIPS: f64 = 1.5;
/// The packets of an attempt with small keys, and their TLS framing and headers.
const PACKETS: f64 = 16.0;
const OVERHEAD_BYTES: f64 = 1600.0;
/// Between a probe's wait and the second for which a lost first packet waits.
const SECONDS_PER_LOSS: f64 = 0.4;
const SEGMENT_BYTES: f64 = 1448.0;
/// Of QUIC's handshake. The client pads its first ones to this, and its first acknowledgement.
const DATAGRAM_BYTES: f64 = 1200.0;
/// What a hello has besides its keys, and what a server's flight has besides those and its signatures.
const HELLO_BYTES: f64 = 250.0;
const FLIGHT_BYTES: f64 = 650.0;
/// A QUIC server sends so many times what it has received, until it knows the address (RFC 9000, section 8).
const AMPLIFICATION: f64 = 3.0;
/// Where sending one window takes longer, timers fire, and about everything is sent twice.
const RESEND_SECONDS: f64 = 1.0;
/// Sockets, threads, and the row's way to the disk.
const HARNESS_SECONDS: f64 = 0.005;
/// For a client's command to start and end, if it is as quick as OpenSSL's.
const PROCESS_SECONDS: f64 = 0.05;
/// What a simulated attempt costs a core besides its jobs, and what each of its bytes does.
const SIMULATION_SECONDS: f64 = 60e-6;
const SIMULATION_SECONDS_PER_BYTE: f64 = 3e-9;
/// How much more that is over QUIC.
const QUIC_SIMULATION: f64 = 2.5;

/// The predicted time of one attempt, from its set-up to its row.
#[derive(Clone, Copy)]
pub(crate) struct Forecast {
    in_real_time: Duration,
    simulated: Duration,
}

impl Forecast {
    pub fn on(self, network: Backend) -> Duration {
        match network {
            Backend::Sim => self.simulated,
            _ => self.in_real_time,
        }
    }
}

/// One for each case.
pub(crate) fn forecast(design: &Design, registry: &Registry) -> Result<Vec<Forecast>> {
    Ok(Costs::measure(design, registry)?.attempts(design))
}

type Definition = (String, Vec<Declared>, Option<String>);

/// Those of every algorithm of an experiment.
pub(super) struct Costs {
    each: HashMap<Definition, Cost>,
    /// On preparing and timing them.
    pub spent: Duration,
}

impl Costs {
    pub fn measure(design: &Design, registry: &Registry) -> Result<Self> {
        let (mut costs, start) = (HashMap::new(), Instant::now());
        for h in &design.handshakes {
            for name in h.whole_algorithms() {
                if let Entry::Vacant(entry) = costs.entry(definition(h, name)) {
                    let of = |side| Cost::measure(&h.compute.registry(side, registry)?, name);
                    let mut cost = of(Side::Server)?;
                    if h.compute.cpus() != [None; 2] {
                        let client = of(Side::Client)?;
                        cost.seconds = cost.seconds.midpoint(client.seconds);
                        cost.verify_seconds = client.verify_seconds;
                    }
                    entry.insert(cost);
                }
            }
        }
        Ok(Self {
            each: costs,
            spent: start.elapsed(),
        })
    }

    pub fn of(&self, handshake: &Handshake, name: &str) -> Cost {
        self.each[&definition(handshake, name)]
    }

    /// One for each case.
    pub fn attempts(&self, design: &Design) -> Vec<Forecast> {
        let limit = Duration::from_nanos(design.timeout_ns);
        let predict = |link, h: &Handshake| {
            let cost = |name: &str| self.of(h, name);
            let slowdown = h
                .compute
                .slowdown(Side::Client)
                .max(h.compute.slowdown(Side::Server));
            let keys = payload(h, cost);
            // A client that authenticates sends about as much as the server.
            let up = if h.mutual {
                keys / 2.0
            } else {
                cost(&h.kex).public_bytes
            };
            let hellos = hellos(h, cost);
            let spare = hellos.iter().sum::<f64>() - cost(&h.kex).public_bytes;
            let bytes = [
                up + spare + h.workload.request_bytes() as f64,
                keys - up + h.workload.response_bytes() as f64,
            ];
            let work =
                computing(h, &cost(&h.kex), &cost(&h.auth)) + verifying(h, cost) + sparing(h, cost);
            let flight = if h.resumption {
                cost(&h.kex).output_bytes
            } else {
                keys - up
            };
            let unsent = keys - up - flight;
            let trips = round_trips(link, h, (&hellos, flight), bytes[0] + bytes[1] - unsent);
            let seconds = slowdown * work
                + trips * link.rtt().as_secs_f64()
                + link.model().expected_wait(trips as u32).as_secs_f64()
                + transit(link, &h.carriage, bytes)
                + f64::from(h.foreign.is_timed_by_packets()) * PROCESS_SECONDS;
            let dearer = if h.carriage.is_quic() {
                QUIC_SIMULATION
            } else {
                1.0
            };
            // One thread does both ends' work in turn, and spends no time on a model's.
            let real = |name: &str| match h.compute.is_replayed()
                || name
                    .split('+')
                    .all(|part| h.compute.models.get(part).is_some())
            {
                true => Cost {
                    seconds: 0.0,
                    key_seconds: 0.0,
                    verify_seconds: 0.0,
                    ..cost(name)
                },
                false => cost(name),
            };
            let serial = Handshake {
                schedule: Schedule::Serial,
                ..h.clone()
            };
            let simulated = computing(&serial, &real(&h.kex), &real(&h.auth))
                + verifying(h, real)
                + sparing(h, real)
                + dearer
                    * (SIMULATION_SECONDS + SIMULATION_SECONDS_PER_BYTE * (bytes[0] + bytes[1]));
            Forecast {
                in_real_time: Duration::from_secs_f64(
                    (seconds + HARNESS_SECONDS).min(limit.as_secs_f64()),
                ),
                simulated: Duration::from_secs_f64(simulated),
            }
        };
        let cases = (design.links.iter())
            .flat_map(|link| design.handshakes.iter().map(move |h| predict(link, h)));
        cases.collect()
    }
}

/// A name, what is declared of its parts, and whose times the others replay.
fn definition(handshake: &Handshake, name: &str) -> Definition {
    let declared = name
        .split('+')
        .filter_map(|part| handshake.compute.models.get(part));
    let stand_ins = handshake.compute.stand_ins(Side::Server);
    (name.to_owned(), declared.cloned().collect(), stand_ins)
}

#[derive(Clone, Copy)]
pub(super) struct Cost {
    /// Of making a key.
    pub key_seconds: f64,
    /// Of each operation of a handshake, once.
    pub round_seconds: f64,
    /// Of a typical operation. A real NIKE's key stands for its derivation too.
    seconds: f64,
    /// Of checking a signature.
    verify_seconds: f64,
    public_bytes: f64,
    /// Of a signature or a ciphertext.
    output_bytes: f64,
}

impl Cost {
    fn measure(registry: &Registry, name: &str) -> Result<Self> {
        let algorithm = registry.get(name)?;
        algorithm.prepare()?;
        let start = work_time();
        let key = algorithm.generate()?;
        let (made, public) = (work_time(), key.public());
        let (key_seconds, mut signature) = ((made - start).as_secs_f64(), None);
        let (start, operations, output_bytes) = match algorithm.kind() {
            AlgorithmKind::Nike if algorithm.is_modelled() => {
                algorithm.validate(public)?.derive_parsed(key.secret())?;
                (made, 1.0, public.len())
            }
            AlgorithmKind::Nike => (start, 1.0, public.len()),
            AlgorithmKind::Kem => (start, 2.0, algorithm.as_kem()?.encapsulate(public)?.0.len()),
            // Signing is one of the three steps that `computing` counts, and the longest.
            AlgorithmKind::Signature => (made, 3.0, signature.insert(key.sign(b"size")?).len()),
        };
        let seconds = (work_time() - start).as_secs_f64() / operations;
        let signed = work_time();
        if let Some(signature) = signature {
            algorithm
                .as_signature()?
                .verify(public, b"size", &signature);
        }
        let verify_seconds = (work_time() - signed).as_secs_f64();
        Ok(Self {
            key_seconds,
            round_seconds: match algorithm.kind() {
                AlgorithmKind::Signature => operations * seconds + verify_seconds,
                // A key, and then two derivations, or an encapsulation and its undoing.
                _ => 3.0 * seconds,
            },
            seconds,
            verify_seconds,
            public_bytes: public.len() as f64,
            output_bytes: output_bytes as f64,
        })
    }
}

/// The operations that follow one another, by the schedule table of `docs/protocols.md`.
fn computing(handshake: &Handshake, kex: &Cost, auth: &Cost) -> f64 {
    // Pipelined ends work at the same time, as both do on keys that are made ahead.
    let turns = match handshake.schedule {
        Schedule::Serial => 2.0,
        Schedule::Pipelined => 1.0,
    };
    let keys: f64 = match handshake.keys {
        Keys::Ephemeral => turns,
        Keys::Pregen => 1.0,
        Keys::Reused => 0.1,
    };
    let per_identity = match handshake.protocol.proof {
        Proof::Nike if handshake.has_proof_share() => keys.min(1.0) + turns,
        Proof::Nike => turns,
        // A fresh key as the ciphertext, and a derivation at each end.
        Proof::Kem | Proof::Signature => 3.0,
    };
    let identities = match (handshake.resumption, handshake.mutual) {
        (true, _) => 0.0,
        (false, false) => 1.0,
        (false, true) => 2.0,
    };
    (keys + turns) * kex.seconds + identities * per_identity * auth.seconds
}

/// The time to make the keys of spare shares.
fn sparing(handshake: &Handshake, cost: impl Fn(&str) -> Cost) -> f64 {
    let each = handshake.spare_shares().map(|name| cost(name).key_seconds);
    each.sum::<f64>() / handshake.keys.uses() as f64
}

/// The bytes of shares and padding in each ClientHello.
fn hellos(handshake: &Handshake, cost: impl Fn(&str) -> Cost) -> Vec<f64> {
    let padding = handshake.hello.hello_padding.unwrap_or(0) as f64;
    let first = handshake.shares().map(|name| cost(name).public_bytes).sum();
    let second = (handshake.is_retried()).then(|| cost(&handshake.kex).public_bytes);
    Vec::from_iter(
        [first]
            .into_iter()
            .chain(second)
            .map(|it: f64| it + padding),
    )
}

/// The time to check the signatures of the chains.
fn verifying(handshake: &Handshake, cost: impl Fn(&str) -> Cost) -> f64 {
    let ends = [Side::Server]
        .into_iter()
        .chain(handshake.mutual.then_some(Side::Client));
    let signatures = ends.flat_map(|side| handshake.chain.signatures(side));
    signatures.map(|name| cost(name).verify_seconds).sum()
}

/// The bytes of keys, ciphertexts, signatures and padding.
fn payload(handshake: &Handshake, cost: impl Fn(&str) -> Cost) -> f64 {
    let (kex, auth) = (cost(&handshake.kex), cost(&handshake.auth));
    let count = |included: bool| f64::from(u8::from(included));
    let sizes = |name: &str| {
        (
            cost(name).public_bytes as u64,
            cost(name).output_bytes as u64,
        )
    };
    let chain =
        |side| handshake.chain_bytes(side, sizes) as f64 - handshake.chain.saved_bytes(side, sizes);
    let proof = count(handshake.protocol.proof != Proof::Nike || handshake.has_proof_share())
        * auth.output_bytes;
    let server = count(!handshake.cached) * chain(Side::Server) + proof;
    let client = count(handshake.mutual) * (chain(Side::Client) + proof);
    kex.public_bytes + kex.output_bytes + server + client
}

fn initial_window(link: &LinkSpec, carriage: &Carriage) -> f64 {
    let packet = if carriage.is_quic() {
        DATAGRAM_BYTES
    } else {
        SEGMENT_BYTES
    };
    packet * link.filled().initcwnd.unwrap_or(1) as f64
}

/// Of a whole attempt, given the payload of each ClientHello and of the server's flight, and that of all.
fn round_trips(link: &LinkSpec, h: &Handshake, (hellos, flight): (&[f64], f64), all: f64) -> f64 {
    let datagrams = |hello: &f64| ((hello + HELLO_BYTES) / DATAGRAM_BYTES).ceil();
    let budget = AMPLIFICATION * DATAGRAM_BYTES * hellos.iter().map(datagrams).sum::<f64>();
    let is_limited = h.carriage.is_quic()
        && h.carriage.address == Address::Unvalidated
        && flight + FLIGHT_BYTES > budget;
    let window = initial_window(link, &h.carriage);
    // What left before the limit struck has opened the window further.
    let (wait, sent) = if is_limited {
        (1.0, budget.min(window))
    } else {
        (0.0, 0.0)
    };
    // Slow start doubles the window in each round trip.
    let slow_start = ((all - sent).max(0.0) / (window + sent) + 1.0)
        .log2()
        .floor();
    h.round_trips_to(Metric::FirstByteNs) as f64 + wait + slow_start + CLOSING_ROUND_TRIPS
}

/// What the rate and the losses add, for so many bytes to the server, and so many to the client.
fn transit(link: &LinkSpec, carriage: &Carriage, [up, down]: [f64; 2]) -> f64 {
    let payload_bytes = up + down;
    let padding = if carriage.is_quic() {
        DATAGRAM_BYTES * (1.5 + carriage.opening_round_trips() as f64)
    } else {
        0.0
    };
    let bytes = [up + padding, down].map(|bytes| bytes + OVERHEAD_BYTES / 2.0);
    let sending: f64 = link.sending_seconds(bytes).iter().sum();
    let first_window = (initial_window(link, carriage) / (payload_bytes + OVERHEAD_BYTES)).min(1.0);
    let is_resent = sending * first_window > RESEND_SECONDS;
    let sending = sending * if is_resent { 2.0 } else { 1.0 };
    let losses = PACKETS * link.loss_ppm.unwrap_or(0) as f64 / 1e6;
    sending + losses * SECONDS_PER_LOSS
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Experiment, Results, RunOptions};

    /// Algorithms take no time, and flights lie on each side of the amplification limit and the window.
    #[test]
    fn predicted_round_trips_are_those_that_a_simulation_measures() {
        let registry = Registry::default();
        let text = "samples = 1\nlink = { rtt = '100ms' }\nalgorithm = [\
                    { name = 'k', kind = 'kem', public_key = [32, 1216], ciphertext = 32 },\
                    { name = 'n', kind = 'nike', public_key = 32 },\
                    { name = 's', kind = 'signature', public_key = 32, signature = [2000, 5000, 9000, 13000] }]\n\
                    [handshake]\nprotocol = ['optls', 'kemtls']\nkex = 'k'\nauth = 'n'\nca = 's'\n\
                    transport = ['tcp', 'quic']\naddress = ['unvalidated', 'retry', 'token']\n\
                    early_data = [false, true]";
        let experiment = Experiment::parse("", text, &registry).unwrap();
        let folder = tempfile::tempdir().unwrap();
        let options = RunOptions {
            out: Some(folder.path().join("run")),
            network: Some(Backend::Sim),
            ..RunOptions::default()
        };
        let results = Results::load(&[experiment.run(&options).unwrap()]).unwrap();
        let forecasts = forecast(&experiment.design, &experiment.registry).unwrap();
        assert_eq!(results.cases.len(), forecasts.len());
        for (summary, forecast) in results.cases.iter().zip(forecasts) {
            let predicted = forecast.on(Backend::Packet).as_secs_f64() / 0.1 - CLOSING_ROUND_TRIPS;
            let measured = summary.typical(Metric::FirstByteNs).unwrap() / 1e8;
            assert_eq!(predicted.round(), measured.round(), "{}", summary.name());
        }
    }

    #[test]
    fn only_the_client_s_bytes_wait_for_the_uplink() {
        let link = LinkSpec {
            uplink_bps: Some(8_000_000),
            ..LinkSpec::default()
        };
        let tcp = Carriage::default();
        let more = |bytes| transit(&link, &tcp, bytes) - transit(&link, &tcp, [0.0; 2]);
        assert!((more([1000.0, 0.0]) - 0.001).abs() < 1e-9);
        assert_eq!(more([0.0, 1000.0]), 0.0);
    }

    #[test]
    fn predicted_payloads_are_those_of_the_paper_s_table() {
        let registry = Registry::default();
        let text = "link = { rtt = 0 }\nhandshake = [\
                    { protocol = ['kemtls', 'tls'], kex = 'mlkem512' },\
                    { protocol = 'tls', kex = 'mlkem768', auth = 'falcon1024' },\
                    { protocol = 'tls', kex = 'x25519', auth = 'ed25519', ca = 'mldsa65', \
                      intermediate = 'mldsa44', scts = 2, ocsp = true, padding = 50 }]";
        let design = Experiment::parse("", text, &registry).unwrap().design;
        let cost = |name: &str| Cost::measure(&registry, name).unwrap();
        let bytes = |h: &Handshake| payload(h, cost) as u64;
        assert_eq!(
            Vec::from_iter(design.handshakes.iter().map(bytes)),
            [
                1568 + 2234,
                1568 + 2229,
                2272 + 3739,
                64 + 96 + 1312 + 3309 + 4 * 2420 + 100
            ]
        );
    }
}
