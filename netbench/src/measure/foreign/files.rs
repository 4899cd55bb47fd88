//! The certificates that commands get, and the environment that names them.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File, Permissions};
use std::io::Read;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, io};

use suites::{Registry, pem};
use tempfile::TempDir;

use crate::case::{Chain, Design, Handshake};
use crate::measure::pki::{Issuer, SERVER_NAME};
use crate::store::link::{self, SERVER_END};
use crate::store::output::{self, NEW_SECRET};
use crate::{Error, Result};

pub(super) const PORT: u16 = 4433;
const MAX_KEY_LOG_BYTES: u64 = 1 << 20;

/// Each variable that names a file of a chain, with that file.
const FILES: [(&str, &str); 6] = [
    ("NETBENCH_CERT", "server.pem"),
    ("NETBENCH_LEAF", "leaf.pem"),
    ("NETBENCH_ISSUERS", "issuers.pem"),
    ("NETBENCH_CA", "ca.pem"),
    ("NETBENCH_LOGS", "logs.pem"),
    ("NETBENCH_KEY", "server.key"),
];

/// A private folder that lasts as long as the run.
pub(crate) struct Files {
    folder: TempDir,
    /// Removes the folder once its input ends, as it does however this process dies.
    remover: Child,
    /// By chain and `auth`, so that all stacks have the same certificates.
    issued: HashMap<(Chain, String), Issued>,
    /// The parameter files, by their schemes' names.
    schemes: BTreeMap<String, PathBuf>,
    working_folder: PathBuf,
}

struct Issued {
    issuer: Issuer,
    chain: Vec<Vec<u8>>,
    folder: PathBuf,
}

impl Files {
    pub fn new(design: &Design, registry: &Registry) -> Result<Self> {
        let working_folder = design.commands_folder.as_deref().unwrap_or(".");
        if !Path::new(working_folder).is_dir() {
            return Err(Error::Refused(format!(
                "the commands ran in {working_folder}, which is gone; name the experiment file too"
            )));
        }
        let (folder, remover) = private_folder().map_err(Error::io("make a folder for keys"))?;
        let mut files = Self {
            folder,
            remover,
            issued: HashMap::new(),
            schemes: BTreeMap::new(),
            working_folder: working_folder.into(),
        };
        for (number, (name, text)) in design.schemes.iter().enumerate() {
            let path = files.path(&format!("scheme-{number}.toml"));
            output::save(&path, text.as_bytes(), NEW_SECRET)?;
            files.schemes.insert(name.clone(), path);
        }
        for case in design
            .handshakes
            .iter()
            .filter(|it| it.foreign.has_commands())
        {
            if !files.issued.contains_key(&key(case)) {
                let folder = files.path(&files.issued.len().to_string());
                files
                    .issued
                    .insert(key(case), issue(case, registry, folder)?);
            }
        }
        Ok(files)
    }

    pub(super) fn folder(&self) -> &Path {
        self.folder.path()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(super) fn issuer(&self, case: &Handshake) -> &Issuer {
        &self.issued[&key(case)].issuer
    }

    /// What the server is to send.
    pub(super) fn chain(&self, case: &Handshake) -> &[Vec<u8>] {
        &self.issued[&key(case)].chain
    }

    /// Without a command of the user's, it is `netbench server`.
    pub(super) fn server(&self, case: &Handshake, limit: Duration) -> Command {
        const OURS: &str = r#"exec "$NETBENCH" server --listen "$NETBENCH_HOST:$NETBENCH_PORT" \
            --protocol "$NETBENCH_PROTOCOL" --kex "$NETBENCH_KEX" --auth "$NETBENCH_AUTH" \
            --transport "$NETBENCH_TRANSPORT" --address "$NETBENCH_ADDRESS" --schedule "$NETBENCH_SCHEDULE" \
            --cert "$NETBENCH_CERT" --key "$NETBENCH_KEY" --timeout "$1" --idle-timeout "$1""#;
        let mut command = self.shell(case, case.foreign.server_command.as_deref().unwrap_or(OURS));
        if case.foreign.server_command.is_none() {
            command.args(["sh", &format!("{}ns", limit.as_nanos())]);
        }
        command
    }

    pub(super) fn client(&self, case: &Handshake, job: usize) -> Command {
        let line = case.foreign.client_command.as_deref().unwrap_or_default();
        let (mut command, scratch) = (self.shell(case, line), self.scratch(job));
        // If this fails, so does a command that needs it, with the cause.
        let _ = fs::create_dir(&scratch);
        command.env("SSLKEYLOGFILE", scratch.join("keys.log"));
        command.env("NETBENCH_SCRATCH", scratch);
        // A link around this run is not the one that the client is on.
        command.env_remove(link::VARIABLE);
        command
    }

    fn scratch(&self, job: usize) -> PathBuf {
        self.path(&format!("job-{job}"))
    }

    /// The secrets that a job's last client logged. All that it left in its folder is removed.
    pub(super) fn take_key_log(&self, job: usize) -> String {
        let (scratch, mut log) = (self.scratch(job), Vec::new());
        let read = |file: File| file.take(MAX_KEY_LOG_BYTES).read_to_end(&mut log);
        // A client need not write one.
        let _ = File::open(scratch.join("keys.log")).and_then(read);
        let _ = fs::remove_dir_all(scratch);
        String::from_utf8_lossy(&log).into_owned()
    }

    /// The line is the user's own, and nothing is ever put into it.
    fn shell(&self, case: &Handshake, line: &str) -> Command {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", line]).current_dir(&self.working_folder);
        let folder = &self.issued[&key(case)].folder;
        shell.envs(FILES.map(|(variable, name)| (variable, folder.join(name))));
        let algorithm = |name: &String| self.schemes.get(name).cloned().unwrap_or(name.into());
        shell.envs([
            ("NETBENCH", self.path("netbench")),
            ("NETBENCH_KEX", algorithm(&case.kex)),
            ("NETBENCH_AUTH", algorithm(&case.auth)),
        ]);
        shell.envs([
            ("NETBENCH_HOST", SERVER_END.to_string()),
            ("NETBENCH_PORT", PORT.to_string()),
            ("NETBENCH_NAME", SERVER_NAME.to_owned()),
            ("NETBENCH_PROTOCOL", case.protocol.to_string()),
            ("NETBENCH_SCHEDULE", case.schedule.to_string()),
            ("NETBENCH_TRANSPORT", case.carriage.transport.to_string()),
            ("NETBENCH_ADDRESS", case.carriage.address.to_string()),
            ("NETBENCH_LABEL", case.label.clone().unwrap_or_default()),
        ]);
        shell
    }
}

impl Drop for Files {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.remover.wait();
    }
}

fn key(case: &Handshake) -> (Chain, String) {
    (case.chain.as_issued(), case.auth.clone())
}

/// Its path needs no quotes, and so neither does that of the link in it to this program.
fn private_folder() -> io::Result<(TempDir, Child)> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/._-".contains(c);
    let usual = Some(env::temp_dir())
        .filter(|it| it.is_absolute() && it.to_string_lossy().chars().all(is_plain));
    let folder = tempfile::Builder::new()
        .prefix("netbench-")
        .permissions(Permissions::from_mode(0o700))
        .tempdir_in(usual.unwrap_or("/tmp".into()))?;
    symlink(env::current_exe()?, folder.path().join("netbench"))?;
    let mut remover = Command::new("/bin/sh");
    remover
        .args(["-c", r#"read -r _; rm -rf -- "$1""#, "sh"])
        .arg(folder.path());
    remover
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    Ok((folder, remover.current_dir("/").process_group(0).spawn()?))
}

fn issue(case: &Handshake, registry: &Registry, folder: PathBuf) -> Result<Issued> {
    let issuer = Issuer::new(&case.chain, registry)?;
    let identity = issuer.server(
        &[SERVER_NAME, &SERVER_END.to_string()],
        &registry.get(&case.auth)?,
    )?;
    let chain = identity.chain().to_vec();
    let texts = [
        pem::encode_chain(&chain).into(),
        pem::encode_chain(&chain[..1]).into(),
        pem::encode_chain(&chain[1..]).into(),
        pem::encode_chain(issuer.roots.certificates()).into(),
        pem::encode_logs(&issuer.logs).into(),
        pem::encode_key(identity.key())?,
    ];
    fs::create_dir(&folder).map_err(Error::file("create", &folder))?;
    for ((_, name), text) in FILES.iter().zip(texts) {
        output::save(&folder.join(name), text.as_bytes(), NEW_SECRET)?;
    }
    Ok(Issued {
        issuer,
        chain,
        folder,
    })
}
