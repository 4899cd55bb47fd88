//! An open connection, whichever stack made it.

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::control::Control;
use super::response::{EXPORTER_LABEL, SECRET_LEN};
use crate::samples::Failure;

pub(super) enum Channel<IO> {
    Engine(Box<tls_engine::Stream<IO>>),
    Control(Box<Control<IO>>),
}

impl<IO: AsyncRead + AsyncWrite + Unpin> Channel<IO> {
    pub async fn send(&mut self, data: &[u8]) -> Result<(), Failure> {
        match self {
            Self::Engine(stream) => {
                stream.write_all(data).await?;
                Ok(stream.flush().await?)
            }
            Self::Control(control) => control.send(data).await,
        }
    }

    /// Waits for data. Returns 0 after the peer's close_notify.
    pub async fn receive(&mut self, buffer: &mut [u8]) -> Result<usize, Failure> {
        match self {
            Self::Engine(stream) => Ok(stream.read(buffer).await?),
            Self::Control(control) => control.receive(buffer).await,
        }
    }

    pub async fn receive_all(&mut self, mut buffer: &mut [u8]) -> Result<(), Failure> {
        while !buffer.is_empty() {
            match self.receive(buffer).await? {
                0 => return Err(tls_engine::Error::PeerClosed.into()),
                length => buffer = &mut buffer[length..],
            }
        }
        Ok(())
    }

    pub fn exported_secret(&self) -> Result<[u8; SECRET_LEN], Failure> {
        let mut secret = [0; SECRET_LEN];
        match self {
            Self::Engine(stream) => {
                let connection = stream.connection();
                secret.copy_from_slice(&connection.export(EXPORTER_LABEL, &[], SECRET_LEN)?);
            }
            Self::Control(control) => control.export(EXPORTER_LABEL, &mut secret)?,
        }
        Ok(secret)
    }

    /// Sends close_notify. The exchange is over, so a failure here is of no account.
    pub async fn close(&mut self) {
        match self {
            Self::Engine(stream) => drop(stream.shutdown().await),
            Self::Control(control) => drop(control.close().await),
        }
    }

    /// Waits for the peer to close, or to do anything else.
    pub async fn wait_for_close(&mut self) {
        drop(self.receive(&mut [0]).await);
    }
}
