//! Drives unmodified rustls, and notes what the engine would report as events.

use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use tls_engine::{Event, Milestone};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::Observed;
use crate::samples::Failure;

/// The control's writes, reads, jobs, secrets and milestones. Its messages are inside the writes.
/// Clones share them, so that they outlive a failed connection. The default keeps nothing, because
/// a peer that trickles bytes could make a journal grow without bound.
#[derive(Clone, Default)]
pub(crate) struct Journal(Option<Arc<Mutex<Events>>>);

type Events = Vec<(Instant, Event)>;

impl Journal {
    pub fn kept() -> Self {
        Self(Some(Arc::default()))
    }

    pub fn events(&self) -> Events {
        self.lock().map(|events| events.clone()).unwrap_or_default()
    }

    /// Makes a call into rustls, and notes its jobs and secrets.
    pub fn observe<T>(&self, call: impl FnOnce() -> T) -> T {
        match self.lock() {
            Some(mut events) => suites::control::observe(&mut events, call),
            None => call(),
        }
    }

    fn note(&self, event: Event) -> Instant {
        let now = Instant::now();
        if let Some(mut events) = self.lock() {
            events.push((now, event));
        }
        now
    }

    fn lock(&self) -> Option<MutexGuard<'_, Events>> {
        Some(
            self.0
                .as_ref()?
                .lock()
                .unwrap_or_else(PoisonError::into_inner),
        )
    }
}

pub(super) struct Control<IO> {
    journal: Journal,
    tls: rustls::Connection,
    io: IO,
    /// Bytes of both directions so far.
    traffic: usize,
    /// Bytes of both directions when the handshake ended.
    pub handshake_bytes: usize,
}

impl<IO: AsyncRead + AsyncWrite + Unpin> Control<IO> {
    pub async fn handshake(
        tls: impl Into<rustls::Connection>,
        io: IO,
        observed: &mut Observed,
    ) -> Result<Self, Failure> {
        let journal = observed.control.clone();
        journal.note(Event::Milestone(Milestone::TransportConnected));
        let mut control = Self {
            journal: journal.clone(),
            tls: tls.into(),
            io,
            traffic: 0,
            handshake_bytes: 0,
        };
        while control.tls.is_handshaking() {
            control.flush().await?;
            control.take_input().await?;
        }
        // One call into rustls verifies the peer's Finished and, in a client, writes its own.
        let verified = journal.note(Event::Milestone(Milestone::FinishedVerified));
        observed.finished_verified = Some(verified);
        if control.tls.peer_certificates().is_some() {
            journal.note(Event::Milestone(Milestone::PeerExplicitlyAuthenticated));
        }
        if control.tls.wants_write() {
            observed.finished_sent = Some(journal.note(Event::Milestone(Milestone::FinishedSent)));
        }
        journal.note(Event::Milestone(Milestone::HandshakeComplete));
        control.flush().await?;
        control.handshake_bytes = control.traffic;
        Ok(control)
    }

    pub async fn send(&mut self, data: &[u8]) -> Result<(), Failure> {
        self.tls.writer().write_all(data)?;
        self.flush().await
    }

    pub async fn receive(&mut self, buffer: &mut [u8]) -> Result<usize, Failure> {
        loop {
            match self.tls.reader().read(buffer) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    self.take_input().await?
                }
                result => return Ok(result?),
            }
        }
    }

    pub fn export(&self, label: &[u8], secret: &mut [u8]) -> Result<(), Failure> {
        self.tls.export_keying_material(secret, label, None)?;
        Ok(())
    }

    pub async fn close(&mut self) -> Result<(), Failure> {
        self.tls.send_close_notify();
        self.flush().await?;
        Ok(self.io.shutdown().await?)
    }

    async fn flush(&mut self) -> Result<(), Failure> {
        let mut bytes = Vec::new();
        while self.tls.wants_write() {
            self.tls.write_tls(&mut bytes)?;
        }
        self.traffic += bytes.len();
        if !bytes.is_empty() {
            self.journal.note(Event::WireBytes(bytes.clone()));
        }
        Ok(self.io.write_all(&bytes).await?)
    }

    async fn take_input(&mut self) -> Result<(), Failure> {
        let mut buffer = [0; 1 << 14];
        let length = self.io.read(&mut buffer).await?;
        if length == 0 {
            return Err(tls_engine::Error::PeerClosed.into());
        }
        self.traffic += length;
        self.journal.note(Event::BytesReceived(length));
        let mut bytes = &buffer[..length];
        // rustls takes nothing more once it has seen close_notify.
        while !bytes.is_empty() && self.tls.read_tls(&mut bytes)? > 0 {
            if let Err(error) = self.journal.observe(|| self.tls.process_new_packets()) {
                // Only its time is read; the cause is in the result.
                self.journal
                    .note(Event::Failed(io::Error::other(error.clone()).into()));
                // The alert is a courtesy; the cause is what counts.
                drop(self.flush().await);
                return Err(error.into());
            }
        }
        Ok(())
    }
}

impl From<rustls::Error> for Failure {
    fn from(error: rustls::Error) -> Self {
        match error {
            rustls::Error::AlertReceived(_) => Self::new("alert_received", error),
            _ => Self::new("rustls", error),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_end_with_a_log_keeps_a_journal() {
        let kept = [Observed::default(), Observed::with_log()].map(|observed| {
            observed.control.note(Event::BytesReceived(1));
            observed.control.events().len()
        });
        assert_eq!(kept, [0, 1]);
    }
}
