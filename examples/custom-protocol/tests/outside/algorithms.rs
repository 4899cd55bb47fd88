//! A KEM and a signature from outside. They are ML-KEM-512 and Ed25519, whose sizes are known.

use std::ops::RangeInclusive;

use netbench::Registry;
use netbench::tls::{Algorithm, CryptoError, Kem, Secret, Signature};
use test_harness::{Trial, named, plain};

use crate::Scratch;

const BOTH: &str = "kem=my-kem signature=my-sig";

pub fn tests() -> Vec<Trial> {
    plain(named![
        they_run_wherever_built_in_ones_do,
        they_serve_two_hosts,
        a_taken_name_is_refused,
    ])
}

pub fn register(registry: &mut Registry, kind: &str, name: &str) -> netbench::Result<()> {
    match kind {
        "kem" => registry.register_kem(name, Renamed(registry.get("mlkem512")?))?,
        _ => registry.register_signature(name, Renamed(registry.get("ed25519")?))?,
    };
    Ok(())
}

struct Renamed(Algorithm);

impl Kem for Renamed {
    fn lengths(&self) -> Option<[usize; 2]> {
        Some([800, 768])
    }

    fn generate(&self) -> Result<(Vec<u8>, Secret), CryptoError> {
        self.0.as_kem()?.generate()
    }

    fn encapsulate(&self, public: &[u8]) -> Result<(Vec<u8>, Secret), CryptoError> {
        self.0.as_kem()?.encapsulate(public)
    }

    fn decapsulate(&self, secret: &[u8], ciphertext: &[u8]) -> Result<Secret, CryptoError> {
        self.0.as_kem()?.decapsulate(secret, ciphertext)
    }
}

impl Signature for Renamed {
    fn public_key_len(&self) -> Option<usize> {
        Some(32)
    }

    fn signature_len(&self) -> RangeInclusive<usize> {
        64..=64
    }

    fn generate(&self) -> Result<(Vec<u8>, Secret), CryptoError> {
        self.0.as_signature()?.generate()
    }

    fn sign(&self, secret: &[u8], message: &[u8]) -> Result<Vec<u8>, CryptoError> {
        self.0.as_signature()?.sign(secret, message)
    }

    fn verify(&self, public: &[u8], message: &[u8], signature: &[u8]) -> bool {
        (self.0.as_signature()).is_ok_and(|it| it.verify(public, message, signature))
    }
}

fn they_run_wherever_built_in_ones_do() {
    let scratch = Scratch::new();
    let experiment = r#"
        samples = 1
        link = { rtt = "10ms" }
        handshake = [
            { protocol = ["tls", "tls-rustls"], kex = "my-kem", auth = "my-sig", ca = "my-sig", transport = ["tcp", "quic"] },
            { protocol = "kemtls", kex = "x25519+my-kem", auth = "my-kem", ca = "my-sig" },
            { protocol = "tls", kex = "my-kem", auth = "my-sig+ed25519", ca = "ed25519+my-sig" },
            { protocol = "tls", kex = "my-kem", auth = "ed25519", ca = "my-sig", intermediate = "my-sig", scts = 1, sct = "my-sig" },
        ]
    "#;
    scratch.write("e.toml", experiment);
    scratch.succeed(BOTH, "run e.toml --dry-run");
    scratch.succeed(BOTH, "run e.toml --network sim --out run");
    scratch.succeed(BOTH, "run e.toml --network sim --replay-compute");
    let rows = scratch.json("stock", "table run");
    let sizes = |field: &str| Vec::from_iter(rows.iter().map(|it| it[field].as_u64().unwrap()));
    let (kem, signed) = (800 + 768, 32 + 64 + 64);
    assert_eq!(sizes("kex_bytes"), [kem, kem, kem, kem, kem + 64, kem, kem]);
    let with_chain = signed + (32 + 64) + 64;
    assert_eq!(
        sizes("auth_bytes"),
        [
            signed,
            signed,
            signed,
            signed,
            kem + 64,
            2 * signed,
            with_chain
        ]
    );
    scratch.fail(
        "stock",
        "run --resume --out run",
        "\"my-kem\"; use the program",
    );

    let listed = scratch.json(BOTH, "algorithms");
    let find = |name| listed.iter().find(|it| it["name"] == name).unwrap();
    assert!(find("my-kem")["ciphertext"] == 768 && find("my-sig")["signature"] == 64);
    scratch.succeed(BOTH, "calibrate e.toml --out c.json");
    assert!(scratch.read("c.json").contains("my-sig"));
    let trace = "trace --protocol tls --kex my-kem --auth my-sig --network sim";
    scratch.succeed(BOTH, &format!("{trace} --format json --out t.json"));
    assert!(
        scratch
            .succeed("stock", "trace --from t.json")
            .contains("my-sig")
    );
}

fn they_serve_two_hosts() {
    let scratch = Scratch::new();
    scratch.succeed(BOTH, "cert make --auth my-sig --ca my-sig --out pki");
    let row = scratch.call(BOTH, "--protocol tls --kex my-kem --auth my-sig");
    assert!(row["auth"] == "my-sig" && row["ca"] == "my-sig", "{row}");
    assert_eq!(row["auth_bytes"], 32 + 64 + 64);
}

fn a_taken_name_is_refused() {
    let scratch = Scratch::new();
    for program in ["kem=mlkem768", "signature=Ed25519", "kem=a signature=a"] {
        scratch.fail(program, "algorithms", "another algorithm has that name");
    }
}
