//! How `netbench link` tells the `server` and `client` inside it which link they are on.
//!
//! [`VARIABLE`] names a folder with the link's settings and recordings. The link locks its file while it lasts.

use std::fs::{self, File};
use std::net::{IpAddr, Ipv4Addr, SocketAddr, UdpSocket};
use std::path::Path;

use linkemu::Backend;
use rustix::fs::{FlockOperation, flock};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::{FORMAT, check_format, file, recorded};
use crate::case::LinkSpec;
use crate::{Error, Result};

pub(crate) const VARIABLE: &str = "NETBENCH_LINK";
pub(crate) const CLIENT_END: IpAddr = IpAddr::V4(Ipv4Addr::new(192, 0, 2, 1));
pub(crate) const SERVER_END: IpAddr = IpAddr::V4(Ipv4Addr::new(192, 0, 2, 2));
const FILE: &str = "link.json";
const MAX_BYTES: u64 = 1 << 20;

/// The link of a `netbench link`.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct OpenLink {
    format_version: u64,
    pub spec: LinkSpec,
    /// Its back end.
    pub network: String,
    /// Only `packet` has one.
    pub seed: Option<u64>,
}

/// It ends when this is dropped.
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub(crate) struct HandOver {
    pub folder: TempDir,
    _lock: File,
}

#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub(crate) fn hand_over(
    spec: &LinkSpec,
    backend: Backend,
    seed: u64,
    parent: &Path,
) -> Result<HandOver> {
    let link = OpenLink {
        format_version: FORMAT,
        spec: spec.plain(),
        network: backend.to_string(),
        seed: (backend == Backend::Packet).then_some(seed),
    };
    let folder = TempDir::with_prefix_in("netbench-link-", parent);
    let folder = folder.map_err(Error::io("make a temporary folder"))?;
    recorded::keep(std::slice::from_ref(spec), folder.path())?;
    let path = folder.path().join(FILE);
    let write = || {
        fs::write(&path, serde_json::to_vec(&link)?)?;
        let file = File::options().write(true).open(&path)?;
        flock(&file, FlockOperation::LockExclusive)?;
        Ok(file)
    };
    let _lock = write().map_err(Error::file("write", &path))?;
    Ok(HandOver { folder, _lock })
}

impl OpenLink {
    /// The one that this process was started in, if any.
    pub fn around_us() -> Result<Option<Self>> {
        let folder = std::env::var_os(VARIABLE).filter(|it| !it.is_empty());
        let link = folder.map(|it| Self::read(it.as_ref())).transpose();
        link.map_err(|cause| {
            Error::Refused(format!(
                "{VARIABLE} names no link that is open: {cause}; \
                 start this command from `netbench link`, or unset the variable"
            ))
        })
    }

    fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        let damaged = |cause: &dyn ToString| Error::damaged(&path, None, cause.to_string());
        let json = file::read(&path, MAX_BYTES)?;
        let mut link: Self = serde_json::from_str(&json).map_err(|it| damaged(&it))?;
        check_format(link.format_version, FORMAT).map_err(|it| damaged(&it))?;
        let is_emulated = matches!(link.network.parse(), Ok(Backend::Packet | Backend::Netem));
        if !is_emulated || link.spec.rtt_ns.is_none() {
            return Err(damaged(&"it describes no emulated link"));
        }
        recorded::read_kept(std::slice::from_mut(&mut link.spec), folder)
            .map_err(|_| damaged(&"a recording beside it is missing or has changed"))?;
        link.spec.model().validate().map_err(|it| damaged(&it))?;
        // A link that was killed leaves its folder behind.
        let file = File::open(&path).map_err(Error::file("read", &path))?;
        match flock(&file, FlockOperation::NonBlockingLockShared) {
            Ok(()) => Err(damaged(&"its link has ended")),
            Err(_) => Ok(link),
        }
    }

    /// Whether packets from here to `address` cross it. This asks the routing table, and sends nothing.
    pub fn leads_to(&self, address: SocketAddr) -> bool {
        let source = || {
            let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?;
            socket.connect((SERVER_END, address.port()))?;
            socket.local_addr()
        };
        address.ip().to_canonical() == SERVER_END && source().is_ok_and(|it| it.ip() == CLIENT_END)
    }
}

#[test]
fn a_link_is_read_while_it_lasts_and_only_if_it_is_sound() {
    let spec = LinkSpec {
        name: "lab".to_owned(),
        rtt_ns: Some(50_000_000),
        loss_ppm: Some(30_000),
        ..LinkSpec::default()
    };
    let HandOver { folder, _lock } =
        hand_over(&spec, Backend::Packet, 7, &std::env::temp_dir()).unwrap();
    let link = OpenLink::read(folder.path()).unwrap();
    assert_eq!(
        (link.spec, &*link.network, link.seed),
        (spec, "packet", Some(7))
    );

    let path = folder.path().join(FILE);
    let sound = fs::read_to_string(&path).unwrap();
    let refusal = || OpenLink::read(folder.path()).err().unwrap().to_string();
    for (old, new, cause) in [
        ("}", "", "link.json"),
        ("packet", "sim", "no emulated link"),
        ("50000000", "null", "no emulated link"),
        ("30000", "3000000", "loss"),
        (
            "\"format_version\":",
            "\"format_version\":9",
            "newer netbench",
        ),
        (
            "\"rtt_ns\"",
            "\"rate_trace\":\"x\",\"rtt_ns\"",
            "a recording",
        ),
    ] {
        fs::write(&path, sound.replace(old, new)).unwrap();
        assert!(refusal().contains(cause), "{}", refusal());
    }
    fs::write(&path, sound).unwrap();
    flock(&_lock, FlockOperation::Unlock).unwrap();
    assert!(refusal().contains("has ended"));
}
