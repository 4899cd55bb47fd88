//! The field, an isogeny and the action, on each back end.
//!
//! A field figure is for 1000 batches, since one call into the core also has to set up and wipe.
#![allow(missing_docs)]

use std::hint::black_box;
use std::time::Duration;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use csidh::probe::{self, BigUint};
use csidh::{Backend, Parameters, Scheme};

fn schemes(names: &[&str]) -> Vec<Scheme> {
    let backends = Backend::ALL.iter().filter(|backend| backend.is_available());
    let on_each = |name: &&str| {
        let parameters = Parameters::builtin(name).unwrap();
        backends
            .clone()
            .map(move |&backend| Scheme::new(&parameters, Some(backend)).unwrap())
    };
    names.iter().flat_map(on_each).collect()
}

fn id(scheme: &Scheme, what: &str) -> String {
    format!("{}/{}/{what}", scheme.parameters().name(), scheme.backend())
}

fn field(c: &mut Criterion) {
    const REPEATS: usize = 1000;
    let mut group = c.benchmark_group("field");
    let names = [
        "ctidh-512",
        "ctidh-1024",
        "ctidh-2048",
        "dctidh-2048-194",
        "ctidh-4096",
    ];
    for scheme in schemes(&[&names[..], &["ctidh-5120", "ctidh-9216"]].concat()) {
        let value = probe::prime(&scheme) / 3u8;
        let batches: [(&str, &[u32]); 4] = [
            ("4 products", &[1; 4]),
            ("4 squares", &[0; 4]),
            ("4 sums of 5", &[5; 4]),
            ("2 products", &[1; 2]),
        ];
        for (what, lengths) in batches {
            let terms = lengths.iter().map(|&length| length.max(1) as usize).sum();
            let operands = vec![[(); 4].map(|()| value.clone()); terms];
            group.throughput(Throughput::Elements((REPEATS * lengths.len()) as u64));
            group.bench_function(id(&scheme, what), |b| {
                b.iter(|| probe::products(&scheme, &operands, lengths, true, REPEATS));
            });
        }
        group.throughput(Throughput::Elements(1));
        group.bench_function(id(&scheme, "inverse and symbol"), |b| {
            b.iter(|| probe::gcd(&scheme, black_box(&value)));
        });
    }
}

/// An isogeny's time does not depend on its inputs, so any values will do.
fn isogeny(c: &mut Criterion) {
    let mut group = c.benchmark_group("isogeny");
    let values = [6u8, 7, 8, 9].map(BigUint::from);
    for scheme in schemes(&["ctidh-512", "dctidh-2048-194"]) {
        for (ell, points) in [(53, 2), (587, 0), (587, 2)] {
            group.bench_function(
                id(&scheme, &format!("degree {ell}, {points} points")),
                |b| {
                    b.iter(|| {
                        probe::isogeny(&scheme, &values[0], &values[1], ell, &values[2..][..points])
                    });
                },
            );
        }
    }
}

fn action(c: &mut Criterion) {
    let mut group = c.benchmark_group("action");
    for scheme in schemes(&["ctidh-512", "ctidh-2048", "dctidh-2048-194"]) {
        let secret = scheme.generate_secret_key().unwrap();
        let peer = scheme.generate_secret_key().unwrap().public_key().unwrap();
        group.bench_function(id(&scheme, "action"), |b| b.iter(|| secret.derive(&peer)));
        group.bench_function(id(&scheme, "validate"), |b| {
            b.iter(|| scheme.validate(peer.as_bytes()))
        });
    }
}

criterion_group! {
    name = layers;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1));
    targets = field, isogeny, action
}
criterion_main!(layers);
