//! Drives unmodified rustls, and notes the milestones that the engine reports as events.

use std::io::{self, Read, Write};
use std::time::Instant;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::Observed;
use crate::samples::Failure;

pub(super) struct Control<IO> {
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
        let mut control = Self {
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
        observed.finished_verified = Some(Instant::now());
        if control.tls.wants_write() {
            observed.finished_sent = observed.finished_verified;
        }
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
        Ok(self.io.write_all(&bytes).await?)
    }

    async fn take_input(&mut self) -> Result<(), Failure> {
        let mut buffer = [0; 1 << 14];
        let length = self.io.read(&mut buffer).await?;
        if length == 0 {
            return Err(tls_engine::Error::PeerClosed.into());
        }
        self.traffic += length;
        let mut bytes = &buffer[..length];
        // rustls takes nothing more once it has seen close_notify.
        while !bytes.is_empty() && self.tls.read_tls(&mut bytes)? > 0 {
            if let Err(error) = self.tls.process_new_packets() {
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
