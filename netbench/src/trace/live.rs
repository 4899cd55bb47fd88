//! Makes one attempt, just as a run would, and traces it.

use std::num::NonZeroUsize;
use std::time::Duration;

use linkemu::{Backend, Capture, Link};
use suites::Registry;

use super::record::instrument;
use super::{Fault, Trace};
use crate::Result;
use crate::case::Case;
use crate::manifest::{Design, Manifest};
use crate::runner::{Cores, Pair, Report, Workshop};

pub(crate) struct Live {
    pub case: Case,
    /// The default is the first that works here.
    pub network: Option<Backend>,
    pub cores: Option<NonZeroUsize>,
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
        let protocol = handshake.protocol;
        self.fault.map_or(Ok(()), |fault| fault.check(protocol))?;
        let network = self.network.map_or_else(Backend::auto, Ok)?;
        let mut model = spec.model();
        model.seed = fastrand::u64(..);
        let link = Link::open(network, &model)?;
        let pair = Pair::new(Cores::new(self.cores))?;
        let ends = Workshop::new(registry).ends(handshake, &pair, &|side, config| {
            instrument(config, protocol, self.secrets);
            self.fault
                .map_or(Ok(()), |fault| fault.inject(protocol, side, config))
        })?;
        let (report, capture) = captured(&link, || pair.attempt(&ends, &link, self.timeout))?;

        let design = Design::of_one_case("trace", &self.case, 1, self.timeout);
        let manifest = Manifest::new(design, pair.cores.0, [], network.name());
        let mut trace = Trace::of_attempt(&manifest, &self.case, registry, &report, &capture)?;
        trace.origin.fault = self.fault;
        if !self.secrets {
            trace.forget_secrets();
        }
        Ok(trace)
    }
}

/// Makes an attempt, and keeps the frames that cross the link meanwhile, if it carries any.
pub(crate) fn captured(
    link: &Link,
    attempt: impl FnOnce() -> Result<Report>,
) -> Result<(Report, Capture)> {
    if !link.backend().carries_packets() {
        return Ok((attempt()?, Capture::default()));
    }
    link.start_capture()?;
    let report = attempt()?;
    Ok((report, link.take_capture()?))
}
