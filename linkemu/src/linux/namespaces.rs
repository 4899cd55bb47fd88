//! Anonymous namespaces, and sockets inside them, for a process that stays outside.
//!
//! A process with threads cannot enter a user namespace. So we fork a *keeper*, which enters one,
//! opens sockets and files there on request, and passes them back. A socket stays in the namespace
//! where it was made, and we hold every capability over a user namespace that our user created, so
//! all configuration is done from here, through those descriptors.
//!
//! The keeper ends when our end of its socket closes, as it does however this process dies. The
//! kernel then frees the namespaces with their last socket.

use std::ffi::CStr;
use std::fs::File;
use std::io::{self, IoSliceMut, Write};
use std::mem::{MaybeUninit, size_of, zeroed};
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Mutex;

use libc::c_int;
use nix::errno::Errno;
use nix::sched::{CloneFlags, setns};
use nix::sys::signal::{SigSet, SigmaskHow};
use nix::sys::socket::{ControlMessageOwned, MsgFlags, recvmsg};
use nix::sys::wait::waitpid;
use nix::unistd::{ForkResult, Pid, fork, geteuid};
use socket2::{Domain, Socket, Type};

use crate::Error;
use crate::error::Context;
use crate::timing::lock;

const REMEDY: &str = "allow unprivileged user namespaces (sysctl user.max_user_namespaces, \
    kernel.unprivileged_userns_clone and kernel.apparmor_restrict_unprivileged_userns, or the \
    container's seccomp profile), run as root, or use the stream back end";

/// The network namespaces of one link.
pub(super) struct Namespaces {
    keeper: Keeper,
    /// Absent for a root who may not create user namespaces.
    user: Option<OwnedFd>,
    networks: Vec<OwnedFd>,
}

/// One of a link's network namespaces.
#[derive(Clone, Copy)]
pub(super) enum Network {
    Client,
    Server,
    Middle,
}

impl Namespaces {
    pub(super) fn create() -> Result<Self, Error> {
        let refused = |cause: io::Error| Error::Unavailable {
            reason: format!("cannot create a network namespace: {cause}"),
            remedy: REMEDY,
        };
        let keeper = Keeper::start().trying_to("start the process that keeps the namespaces")?;
        let user = keeper.call(Request::NewUser);
        let mut networks = Vec::new();
        for network in [Network::Client, Network::Server, Network::Middle] {
            match keeper.call(Request::NewNetwork(network)) {
                Ok(descriptor) => networks.push(descriptor),
                Err(cause) => return Err(refused(user.err().unwrap_or(cause))),
            }
        }
        Ok(Self {
            keeper,
            user: user.ok(),
            networks,
        })
    }

    pub(super) fn descriptor(&self, network: Network) -> BorrowedFd<'_> {
        self.networks[network as usize].as_fd()
    }

    pub(super) fn socket(
        &self,
        network: Network,
        domain: Domain,
        kind: Type,
    ) -> io::Result<Socket> {
        self.keeper
            .call(Request::Socket(network, domain.into(), kind.into()))
            .map(Socket::from)
    }

    /// Writes to a file of `/proc` as a process in that namespace sees it.
    pub(super) fn write(&self, network: Network, path: &CStr, text: &str) -> io::Result<()> {
        let mut padded = [0; 64];
        padded[..path.count_bytes()].copy_from_slice(path.to_bytes());
        File::from(self.keeper.call(Request::Open(network, padded))?).write_all(text.as_bytes())
    }

    /// Makes us root in the user namespace, so that programs keep their capabilities there.
    /// It can be done once.
    pub(super) fn map_root(&self) -> io::Result<()> {
        if self.user.is_none() {
            return Ok(());
        }
        self.write(
            Network::Client,
            c"/proc/self/uid_map",
            &format!("0 {} 1", geteuid()),
        )
    }

    /// Makes `command` run inside a namespace.
    pub(super) fn confine(&self, network: Network, command: &mut Command) -> io::Result<()> {
        let user = self.user.as_ref().map(OwnedFd::try_clone).transpose()?;
        let network = self.descriptor(network).try_clone_to_owned()?;
        let enter = move || {
            if let Some(user) = &user {
                setns(user, CloneFlags::CLONE_NEWUSER)?;
            }
            Ok(setns(&network, CloneFlags::CLONE_NEWNET)?)
        };
        // SAFETY: `enter` makes system calls only, so it takes no lock and does not allocate.
        unsafe { command.pre_exec(enter) };
        Ok(())
    }
}

/// Each request is answered with an errno and, if that is zero, a descriptor.
#[derive(Clone, Copy)]
enum Request {
    NewUser,
    NewNetwork(Network),
    /// With a domain and a type.
    Socket(Network, c_int, c_int),
    /// For writing. The path is padded with NULs.
    Open(Network, [u8; 64]),
}

struct Keeper {
    process: Pid,
    channel: Mutex<Socket>,
}

impl Keeper {
    fn start() -> io::Result<Self> {
        let (ours, theirs) = Socket::pair(Domain::UNIX, Type::SEQPACKET, None)?;
        // The keeper must neither run our signal handlers nor die of a Ctrl-C that we handle.
        let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_SETMASK)?;
        // SAFETY: the child runs `serve` alone, which never returns and makes system calls only,
        // so it cannot meet a lock that another of our threads held.
        let process = unsafe { fork() }.map(|side| match side {
            ForkResult::Parent { child } => child,
            ForkResult::Child => serve(theirs.as_raw_fd()),
        });
        let restored = mask.thread_set_mask();
        let keeper = Self {
            process: process?,
            channel: Mutex::new(ours),
        };
        restored?;
        Ok(keeper)
    }

    fn call(&self, request: Request) -> io::Result<OwnedFd> {
        let channel = lock(&self.channel);
        let (socket, size) = (channel.as_raw_fd(), size_of::<Request>());
        // SAFETY: the pointer and the length describe `request`.
        Errno::result(unsafe {
            libc::send(
                socket,
                (&raw const request).cast(),
                size,
                libc::MSG_NOSIGNAL,
            )
        })?;

        let mut errno = [0; size_of::<c_int>()];
        let mut control = nix::cmsg_space!(RawFd);
        let attachment = loop {
            let mut buffers = [IoSliceMut::new(&mut errno)];
            let flags = MsgFlags::MSG_CMSG_CLOEXEC;
            match recvmsg::<()>(socket, &mut buffers, Some(&mut control), flags) {
                Err(Errno::EINTR) => {}
                // The attachment is cut off when we have no descriptor to spare.
                reply => break reply?.cmsgs().map_err(|_| Errno::EMFILE)?.next(),
            }
        };
        match (attachment, c_int::from_ne_bytes(errno)) {
            (Some(ControlMessageOwned::ScmRights(descriptors)), _) if descriptors.len() == 1 => {
                // SAFETY: the kernel has just opened this descriptor for us, and nothing owns it.
                Ok(unsafe { OwnedFd::from_raw_fd(descriptors[0]) })
            }
            (_, 0) => Err(io::Error::other(
                "the process that keeps the namespaces has ended",
            )),
            (_, errno) => Err(io::Error::from_raw_os_error(errno)),
        }
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        // Closing is not enough while another forked child holds a copy of the socket.
        let _ = lock(&self.channel).shutdown(Shutdown::Both);
        while waitpid(self.process, None) == Err(Errno::EINTR) {}
    }
}

// What follows runs in the keeper, and must not allocate, lock or panic.

fn serve(channel: RawFd) -> ! {
    close_all_but(channel);
    let _ = nix::sys::prctl::set_name(c"linkemu-keeper");
    let mut networks = [-1; 3];
    let mut request = MaybeUninit::<Request>::uninit();
    let size = size_of::<Request>();
    // SAFETY: the kernel writes at most `size` bytes to `request`.
    while unsafe { libc::recv(channel, request.as_mut_ptr().cast(), size, 0) } == size as isize {
        // SAFETY: only `Keeper::call` writes to the channel, and it sends a whole `Request`, which
        // holds no pointers, from the same executable.
        let request = unsafe { request.assume_init() };
        let outcome = perform(request, &networks);
        reply(channel, outcome);
        match (request, outcome) {
            (Request::NewNetwork(network), Ok(opened)) => networks[network as usize] = opened,
            (_, Ok(opened)) => drop(nix::unistd::close(opened)),
            (_, Err(_)) => {}
        }
    }
    // SAFETY: `_exit` runs none of the parent's exit handlers.
    unsafe { libc::_exit(0) }
}

/// Our copies would keep the parent's pipes, file locks and connections open.
fn close_all_but(keep: RawFd) {
    let close_range = |first: RawFd, last: RawFd| {
        // SAFETY: the owners of these descriptors never run again in this process.
        first > last || unsafe { libc::syscall(libc::SYS_close_range, first, last, 0) } == 0
    };
    if close_range(0, keep - 1) && close_range(keep + 1, RawFd::MAX) {
        return;
    }
    // Before Linux 5.9.
    let limit = nix::sys::resource::getrlimit(nix::sys::resource::Resource::RLIMIT_NOFILE)
        .map_or(1024, |(soft, _)| soft.min(1 << 20) as RawFd);
    for descriptor in (0..limit).filter(|&descriptor| descriptor != keep) {
        let _ = nix::unistd::close(descriptor);
    }
}

fn perform(request: Request, networks: &[RawFd; 3]) -> Result<RawFd, Errno> {
    // SAFETY: these calls take integers and NUL-terminated paths (`Namespaces::write` is given
    // shorter ones than it pads to), and change nothing in our memory.
    unsafe {
        let enter = |network: Network| {
            Errno::result(libc::setns(networks[network as usize], libc::CLONE_NEWNET))
        };
        let create = |kind, path: &CStr| {
            Errno::result(libc::unshare(kind)).map(|_| libc::open(path.as_ptr(), libc::O_RDONLY))
        };
        Errno::result(match request {
            Request::NewUser => create(libc::CLONE_NEWUSER, c"/proc/self/ns/user")?,
            Request::NewNetwork(_) => create(libc::CLONE_NEWNET, c"/proc/self/ns/net")?,
            Request::Socket(network, domain, kind) => {
                enter(network)?;
                libc::socket(domain, kind, 0)
            }
            Request::Open(network, path) => {
                enter(network)?;
                libc::open(path.as_ptr().cast(), libc::O_WRONLY)
            }
        })
    }
}

/// `nix::sys::socket::sendmsg` would allocate.
fn reply(channel: RawFd, outcome: Result<RawFd, Errno>) {
    #[repr(C)]
    struct Attachment {
        header: libc::cmsghdr,
        descriptor: RawFd,
    }
    let mut errno = outcome.err().map_or(0, |errno| errno as c_int);
    let mut payload = libc::iovec {
        iov_base: (&raw mut errno).cast(),
        iov_len: size_of::<c_int>(),
    };
    // SAFETY: zero is valid for both structures. `Attachment` has the layout of a control message
    // with one descriptor, and all that `message` points to outlives the call.
    unsafe {
        let mut attachment: Attachment = zeroed();
        let mut message: libc::msghdr = zeroed();
        message.msg_iov = &raw mut payload;
        message.msg_iovlen = 1;
        if let Ok(descriptor) = outcome {
            attachment.header.cmsg_len = libc::CMSG_LEN(size_of::<RawFd>() as u32) as _;
            attachment.header.cmsg_level = libc::SOL_SOCKET;
            attachment.header.cmsg_type = libc::SCM_RIGHTS;
            attachment.descriptor = descriptor;
            message.msg_control = (&raw mut attachment).cast();
            message.msg_controllen = size_of::<Attachment>() as _;
        }
        if libc::sendmsg(channel, &raw const message, libc::MSG_NOSIGNAL) < 0 {
            // The parent would wait for ever.
            libc::_exit(1);
        }
    }
}
