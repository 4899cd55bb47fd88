//! What a reader must know of rows whose ends are other programs.

use crate::Results;
use crate::analyse::summary::{Summary, with_baselines};
use crate::case::Metric;
use crate::case::order::distinct;
use crate::case::text::listed;

/// Whole sentences: how they were timed, and what is only declared.
pub(super) fn notes(results: &Results) -> Vec<String> {
    let names = |is_meant: &dyn Fn(&Summary) -> bool| {
        let cases = with_baselines(&results.cases).filter(|it| is_meant(it));
        let name = |it: &Summary| (it.case.handshake.label.clone()).unwrap_or_else(|| it.name());
        let names = distinct(cases.map(|it| format!("“{}”", name(it))));
        (!names.is_empty()).then(|| listed(names, ", "))
    };
    let timed = names(&|it| it.case.handshake.foreign.is_timed_by_packets()).map(|names| {
        format!(
            "Timed from packets, from the client's first to its Finished, so that work before \
             the first, such as a key over QUIC, is not counted: {names}."
        )
    });
    let any = names(&|it| it.case.handshake.foreign.has_commands()).map(|_| {
        "Of a command, the group is checked; its protocol, keys, schedule, shares and \
         verification are only declared."
            .to_owned()
    });
    let is_unread = |it: &Summary| {
        it.get(Metric::ChainChecked)
            .is_some_and(|it| it.min().value < 1.0)
    };
    let unread = names(&is_unread)
        .map(|names| format!("For lack of a key log, so are the certificates of {names}."));
    [timed, any, unread].into_iter().flatten().collect()
}
