//! Which protocols a comparison is about, and which they are set against.

use super::summary::{Role, Summary};
use crate::case::Protocol;
use crate::case::order::distinct;

/// With a baseline, its protocol is the rival and every other is a subject. Without one, or where
/// that leaves no subject, the first protocol is the subject and the others are its rivals. A control
/// takes part only as a baseline.
pub(crate) fn assign(cases: &mut [Summary]) {
    let protocol = |it: &Summary| it.case.handshake.protocol;
    let baselines = cases.iter().filter_map(|it| it.baseline.as_deref());
    let mut rivals = distinct(baselines.map(protocol));
    let mut own = distinct(cases.iter().map(protocol));
    own.retain(|it| !it.is_control());
    let mut subjects = Vec::from_iter(own.iter().copied().filter(|it| !rivals.contains(it)));
    if rivals.is_empty() || subjects.is_empty() {
        rivals = own.split_off(own.len().min(1));
        subjects = own;
    }
    for case in cases {
        case.role = match protocol(case) {
            it if subjects.contains(&it) => Role::Subject,
            it if rivals.contains(&it) && !case.is_fallback() => Role::Rival,
            _ => Role::Bystander,
        };
    }
}

/// The subjects' protocols, in the order of the cases.
pub(crate) fn protocols<'a>(cases: impl IntoIterator<Item = &'a Summary>) -> Vec<Protocol> {
    let subjects = cases.into_iter().filter(|it| it.role == Role::Subject);
    distinct(subjects.map(|it| it.case.handshake.protocol))
}
