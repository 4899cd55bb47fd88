//! Holds another program's handshake to the case that its row names.

use std::process::ExitStatus;

use super::{Setup, failed};
use crate::analyse::trace::Seen;
use crate::case::{Address, Cause, Failure, Metric};
use crate::measure::commands::ending;
use crate::measure::endpoint::{Attempt, Client, WEB_GROUPS, mismatch};

/// An attempt of our client.
pub(super) fn call(
    client: &Client,
    attempt: &mut Attempt,
    issued: &[Vec<u8>],
) -> Result<(), Failure> {
    if let Some(negotiated) = &attempt.negotiated {
        chain(&negotiated.chain, issued)?;
        // The same, but for the few bytes by which a certificate may miss its padding.
        let shown = client.checker.case_shown(negotiated, &client.case)?;
        client.check(attempt, &shown);
        attempt.measurements[Metric::ChainChecked] = Some(1);
    }
    attempt.observed.failure.take().map_or(Ok(()), Err)
}

/// An attempt of a client's command, which has no `status` if it had to be stopped.
pub(super) fn packets(
    seen: &Seen,
    status: Option<ExitStatus>,
    setup: Setup<'_>,
) -> Result<(), Failure> {
    // The cause comes before its symptoms.
    hello(seen, setup)?;
    let issued = setup.files.chain(setup.case);
    seen.chain.iter().try_for_each(|sent| chain(sent, issued))?;
    let exit = status.filter(|it| !it.success());
    let exit = exit.map(|it| format!("the client's command {}", ending(it)));
    if let Some((side, alert)) = seen.alert {
        let name = alert.map_or("an alert".to_owned(), |it| format!("the alert {it}"));
        let exit = exit.map(|it| format!(", and {it}")).unwrap_or_default();
        let detail = format!("the {side} sent {name}{exit}");
        return Err(Failure::new(Cause::AlertReceived, detail));
    }
    let (limit, transport) = (setup.limit, setup.case.carriage.transport);
    Err(failed(
        match (exit, status, seen.finished.and(seen.hello.as_ref())) {
            (Some(exit), ..) => exit,
            (_, None, _) if seen.connections == 0 => {
                format!("the client's command opened no {transport} connection within {limit:?}")
            }
            // Only this is a slow handshake, which ranks above every success.
            (_, None, None) => return Err(Failure::timeout(limit)),
            (_, None, Some(_)) => {
                format!("the client's command sent its Finished, but did not end within {limit:?}")
            }
            _ if seen.connections == 0 => format!(
                "the client's command opened no {transport} connection; make it call $NETBENCH_HOST, \
             over QUIC in version 1"
            ),
            (_, _, None) => "the packets show no Finished of the client; if it sent one, have it \
                         write its secrets to $SSLKEYLOGFILE"
                .to_owned(),
            (_, _, Some(_)) => return Ok(()),
        },
    ))
}

fn hello(seen: &Seen, Setup { case, registry, .. }: Setup<'_>) -> Result<(), Failure> {
    let Some(hello) = &seen.hello else {
        return Ok(());
    };
    if !hello.is_tls_1_3 {
        return Err(mismatch("the server chose an older version than TLS 1.3"));
    }
    if hello.is_resumed {
        return Err(mismatch("the handshake resumed an earlier one"));
    }
    let is_chosen = |name: &&str| {
        let code = registry
            .get(name)
            .ok()
            .and_then(|it| it.identifiers().group);
        code.is_some() && code == hello.group
    };
    if !is_chosen(&&*case.kex) {
        let code = hello
            .group
            .map_or("none".to_owned(), |it| format!("{it:#06x}"));
        let found = WEB_GROUPS.into_iter().find(is_chosen).unwrap_or(&code);
        return Err(mismatch(format!(
            "the key exchange was {found}, and kex is {}; give the commands $NETBENCH_KEX",
            case.kex
        )));
    }
    if hello.is_retried && !case.is_retried() {
        let detail = "the server sent a HelloRetryRequest, whose round trip this case does not \
                      include; make the client send a share of kex, or declare its key_shares";
        return Err(Failure::new(Cause::HelloRetry, detail));
    }
    if case.is_retried() && !hello.is_retried && seen.finished.is_some() {
        return Err(mismatch(
            "key_shares lacks kex, but no HelloRetryRequest came",
        ));
    }
    let address = case.carriage.address;
    if seen.has_retry_packet != (address == Address::Retry) {
        let article = if seen.has_retry_packet { "a" } else { "no" };
        return Err(mismatch(format!(
            "the server sent {article} Retry, and address is {address}"
        )));
    }
    Ok(())
}

fn chain(sent: &[Vec<u8>], issued: &[Vec<u8>]) -> Result<(), Failure> {
    let (found, wanted) = (sent.len(), issued.len());
    match sent.first() == issued.first() {
        _ if sent == issued => Ok(()),
        true => Err(mismatch(format!(
            "the server's chain has {found} certificates, which are not the {wanted} of $NETBENCH_CERT; \
             a server that reads only the first of them needs $NETBENCH_ISSUERS too"
        ))),
        false => Err(mismatch(
            "the server's certificate is not that of $NETBENCH_CERT",
        )),
    }
}
