//! From the settings that a user gave to a whole handshake, or to the reasons why they do not fit together.

use suites::Registry;
use tls_engine::AlgorithmKind;

use super::chain::{DEFAULT_SIGNATURE, MAX_SCTS};
use super::foreign::KEYS_WITH_COMMANDS;
use super::setting::{Conflict, Request, Settings};
use super::spelling::Choices;
use super::{Address, Handshake, Proof, Schedule};

impl Request<Handshake> {
    /// Fills in the defaults, and refuses settings that do not fit together.
    pub fn complete(&self, registry: &Registry) -> Result<Handshake, Conflict> {
        let first = self.conflicts(registry).into_iter().next();
        first.map_or_else(|| Ok(self.with_defaults()), Err)
    }

    /// Every reason for which [`complete`](Self::complete) would refuse.
    pub fn conflicts(&self, registry: &Registry) -> Vec<Conflict> {
        let handshake = self.with_defaults();
        let names = [
            ("kex", Some(&handshake.kex)),
            ("ca", Some(&handshake.chain.ca)),
            ("auth", Some(&handshake.auth)),
            ("intermediate", self.settings.chain.intermediate.as_ref()),
            ("sct", self.settings.chain.sct.as_ref()),
        ];
        // A default cannot be at fault, nor a key that could not be read.
        let given = names.into_iter().filter(|(key, _)| self.has(key));
        let misfits = given.filter_map(|(key, name)| {
            Some((key, self.check_algorithm(key, name?, registry).err()?))
        });
        let misfits = misfits.chain(self.chain_conflicts(&handshake, registry));
        let misfits = misfits.chain(match handshake.protocol.implementation(registry) {
            Ok(protocol) => early_data_conflict(&handshake, &*protocol),
            Err(cause) => Some(("protocol", cause)),
        });
        let misfits = misfits.chain(handshake.hello_conflicts(registry));
        let misfits = misfits.chain(carriage_conflict(&handshake));
        let misfits = misfits.chain(command_conflicts(&handshake));
        misfits.chain(option_conflicts(&handshake)).collect()
    }

    /// `completed` is this request with its defaults.
    fn chain_conflicts(&self, completed: &Handshake, registry: &Registry) -> Vec<Conflict> {
        let (given, mut conflicts) = (&self.settings.chain, Vec::new());
        if given.intermediate.is_some() && self.has("chain") && !given.has_intermediate {
            let cause = "an intermediate implies chain; leave out one of the two";
            conflicts.push(("chain", cause.to_owned()));
        }
        if given.suppress_intermediate && !completed.chain.has_intermediate {
            let cause = "there is no intermediate to leave out; give the chain one";
            conflicts.push(("suppress_intermediate", cause.to_owned()));
        }
        if self.has("sct") && !self.has("scts") {
            let cause = "it names the algorithm of SCTs; give their number as scts";
            conflicts.push(("sct", cause.to_owned()));
        }
        match given.scts > Some(MAX_SCTS) {
            true => conflicts.push(("scts", format!("the limit is {MAX_SCTS}"))),
            false => conflicts.extend(completed.size_conflict(registry)),
        }
        conflicts
    }

    /// Whether it wants early data, and denies the resumption that this would imply.
    pub fn asks_first_contact_data(&self) -> bool {
        self.has("resumption") && self.settings.has_first_contact_data()
    }

    /// The kinds of algorithm that the key takes, under the protocol if that is known.
    pub fn kinds(&self, key: &str) -> &'static [AlgorithmKind] {
        use AlgorithmKind::{Kem, Nike, Signature};
        let proof = self.has("protocol").then_some(self.settings.protocol.proof);
        match (key, proof) {
            ("ca" | "intermediate" | "sct", _) | ("auth", Some(Proof::Signature)) => &[Signature],
            ("auth", Some(Proof::Nike)) => &[Nike],
            ("auth", None) => &[Kem, Nike, Signature],
            _ => &[Kem, Nike],
        }
    }

    fn with_defaults(&self) -> Handshake {
        let mut handshake = self.settings.clone();
        let protocol = handshake.protocol;
        if !self.has("auth") {
            handshake.auth = match protocol.proof {
                Proof::Signature => DEFAULT_SIGNATURE.to_owned(),
                Proof::Nike | Proof::Kem => handshake.kex.clone(),
            };
        }
        if !self.has("ca") {
            handshake.chain.ca = DEFAULT_SIGNATURE.to_owned();
        }
        handshake.chain.complete();
        (handshake.hello.key_shares).take_if(|shares| *shares == handshake.kex);
        if !self.has("cached") {
            handshake.cached = protocol.is_always_cached();
        }
        handshake.resumption |= handshake.early_data && !self.has("resumption");
        if protocol.is_control() || handshake.carriage.is_quic() {
            handshake.schedule = Schedule::Serial;
        }
        if handshake.foreign.has_server_alone() && !handshake.carriage.is_quic() {
            handshake.workload.http = Some("/".to_owned());
        }
        handshake
    }

    fn check_algorithm(&self, key: &str, name: &str, registry: &Registry) -> Result<(), String> {
        let Handshake { protocol, kex, .. } = &self.settings;
        let kind = registry
            .get(name)
            .map_err(|cause| cause.to_string())?
            .kind();
        let kex_is_nike = registry
            .get(kex)
            .is_ok_and(|kex| kex.kind() == AlgorithmKind::Nike);
        let cause = match (key, protocol.proof) {
            ("auth", Proof::Nike) if kex_is_nike && name != kex => {
                return Err(format!(
                    "{protocol} authenticates in the group of its kex, {kex}, not with {name}; \
                     only a KEM as kex leaves the choice free"
                ));
            }
            ("kex", Proof::Nike) if kind == AlgorithmKind::Kem && !self.has("auth") => {
                return Err(format!(
                    "{protocol} needs a NIKE; beside the KEM {name}, give one as auth, such as ctidh-2048"
                ));
            }
            _ if self.kinds(key).contains(&kind) => return Ok(()),
            ("ca" | "intermediate", _) => format!("{name} cannot sign certificates"),
            ("sct", _) => format!("{name} cannot sign SCTs"),
            ("kex", _) if kind == AlgorithmKind::Signature => {
                format!("{name} is a signature, not a key exchange")
            }
            (_, Proof::Nike) => format!("{protocol} needs a NIKE, and {name} is not one"),
            (_, Proof::Signature) => format!("{protocol} needs a signature, and {name} is not one"),
            (_, Proof::Kem) => {
                format!("{protocol} needs a KEM or a NIKE, and {name} is a signature")
            }
        };
        Err(format!(
            "{cause}; {}",
            Choices::of(registry, self.kinds(key)).advice()
        ))
    }
}

fn early_data_conflict(
    handshake: &Handshake,
    protocol: &dyn tls_engine::Protocol,
) -> Option<Conflict> {
    let cause = match handshake.has_first_contact_data() {
        true if !handshake.cached || !protocol.has_first_contact_data() => {
            "early data needs resumption, or else a cached key to encrypt to, as in kemtls-pdk and \
             in optls with cached; leave out `resumption = false`, or give the handshakes without \
             early data a table of their own"
        }
        true if handshake.mutual => {
            "at first contact the server would read it before it has the client's certificate; \
             leave out mutual, or `resumption = false`"
        }
        _ => return None,
    };
    Some(("early_data", cause.to_owned()))
}

fn carriage_conflict(handshake: &Handshake) -> Option<Conflict> {
    let (key, cause) = match handshake.carriage.is_quic() {
        true if handshake.workload.http.is_some() => (
            "http",
            "over QUIC that would be HTTP/3, which netbench does not speak; use transport tcp",
        ),
        false if handshake.carriage.address != Address::Unvalidated => (
            "address",
            "only QUIC has a choice, as TCP's connect validates it; use transport quic, or leave it out",
        ),
        _ => return None,
    };
    Some((key, cause.to_owned()))
}

fn command_conflicts(handshake: &Handshake) -> Vec<Conflict> {
    if !handshake.foreign.has_commands() {
        return Vec::new();
    }
    let (plain, unset) = (handshake.plain(), Handshake::default());
    let is_set = Handshake::all()
        .iter()
        .filter(|it| (it.get)(&plain) != (it.get)(&unset));
    let keys = is_set
        .map(|it| it.key.name)
        .filter(|key| !KEYS_WITH_COMMANDS.contains(key));
    let token = (handshake.carriage.address == Address::Token).then_some("address");
    let cause = "netbench can neither make a command obey that nor check it; leave it out, or give \
                 the commands a table of their own";
    let mut conflicts = Vec::from_iter(keys.chain(token).map(|key| (key, cause.to_owned())));
    if handshake.foreign.has_server_alone() && handshake.carriage.is_quic() {
        let cause = "over QUIC our client would need HTTP/3, which netbench does not speak; give a \
                     client_command too";
        conflicts.push(("server_command", cause.to_owned()));
    }
    conflicts
}

fn option_conflicts(handshake: &Handshake) -> impl Iterator<Item = Conflict> + use<> {
    let protocol = handshake.protocol;
    let cached = match protocol.cached {
        Some((only, cause)) if handshake.cached != only => Some(cause.to_owned()),
        _ if handshake.cached && protocol.is_control() => {
            let (stack, ours) = (protocol.stack, protocol.bare_name());
            Some(format!("{stack} cannot cache certificates; use {ours}"))
        }
        _ => None,
    };
    let mutual = protocol.no_mutual.filter(|_| handshake.mutual);
    let own = [("cached", cached), ("mutual", mutual.map(str::to_owned))].into_iter();
    (own.filter_map(|(key, cause)| Some((key, cause?)))).chain(handshake.workload.conflicts())
}
