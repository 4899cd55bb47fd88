//! Makes one attempt, just as a run would, and traces it.

use std::num::NonZeroUsize;
use std::time::Duration;

use linkemu::{Backend, Link};
use suites::Registry;

use super::attempt::{captured, instrument};
use crate::case::trace::{Fault, Trace};
use crate::case::{Case, Design, Manifest};
use crate::measure::cores::Cores;
use crate::measure::endpoint::Adjust;
use crate::measure::pair::{EndsFactory, Pair, SimulatedPair};
use crate::{Error, Result};

pub(crate) struct Live {
    pub case: Case,
    /// The default is the best for its link.
    pub network: Option<Backend>,
    pub cores: Option<NonZeroUsize>,
    /// Of losses, jitter and, on `sim`, the models' times. The default is a new one.
    pub seed: Option<u64>,
    pub timeout: Duration,
    pub fault: Option<Fault>,
    /// Keeps the values of the key schedule.
    pub secrets: bool,
}

impl Live {
    /// A handshake that fails is a trace, not an error.
    pub fn trace(&self, registry: &Registry) -> Result<Trace> {
        let Case {
            link: spec,
            handshake,
        } = &self.case;
        if handshake.foreign.has_commands() {
            let cause = "a trace needs the events of both ends, which a command does not give; time \
                         it with `netbench run`, or capture it with `netbench link --pcap`";
            return Err(Error::Usage(cause.to_owned()));
        }
        let protocol = handshake.protocol;
        self.fault.map_or(Ok(()), |fault| fault.check(protocol))?;
        let mut model = spec.model();
        let network = (self.network).map_or_else(|| Backend::auto_for([&model]), Ok)?;
        let uses_seed = match network {
            // Even the lateness of TCP's timers is drawn.
            Backend::Sim => true,
            Backend::Netem if self.seed.is_some() && model.has_draws() => {
                return Err(Error::Usage(
                    "netem takes no --seed; use --network packet or sim".to_owned(),
                ));
            }
            Backend::Netem => false,
            _ => model.has_draws(),
        };
        // So small that JSON holds it exactly.
        let seed = self.seed.unwrap_or_else(|| fastrand::u64(..1 << 53));
        model.seed = seed;
        let adjust: Adjust<'_> = &|side, config| {
            instrument(config, protocol, self.secrets);
            self.fault
                .map_or(Ok(()), |fault| fault.inject(protocol, side, config))
        };
        let mut factory = EndsFactory::new(registry);
        let cores = match (network, self.cores) {
            (Backend::Sim, None) => Cores::SIMULATED,
            (_, asked) => Cores::new(asked),
        };
        let (report, capture) = if network == Backend::Sim {
            network.check(&model)?;
            let mut pair = SimulatedPair::new(&mut factory, handshake, model, cores, adjust)?;
            pair.attempt((seed, 1), self.timeout, true)?
        } else {
            let (link, pair) = (Link::open(network, &model)?, Pair::new(cores)?);
            let ends = factory.ends(handshake, &model, &pair.crew, adjust)?;
            captured(&link, || pair.attempt(&ends, &link, self.timeout))?
        };

        let design = Design::of_one_case("trace", &self.case, 1, self.timeout);
        let manifest = Manifest::new(design, cores.0, [], network.name());
        let mut trace = Trace::of_attempt(&manifest, &self.case, registry, &report, &capture)?;
        trace.origin.fault = self.fault;
        trace.origin.seed = uses_seed.then_some(seed);
        if !self.secrets {
            trace.forget_secrets();
        }
        Ok(trace)
    }
}
