//! The ends that are other programs, and the settings that can hold for those.

use super::setting::{Key, Kind, Value, settings};
use super::text::{is_control, quoted};

const MAX_COMMAND_CHARS: usize = 2000;

/// The keys that certificates carry, that packets show, or that our own end obeys. No other can be
/// imposed on a command or checked, so a new one is refused until it is entered here.
#[rustfmt::skip]
pub(super) const KEYS_WITH_COMMANDS: [&str; 17] = [
    "protocol", "kex", "auth", "ca", "schedule", "transport", "address", "chain", "intermediate",
    "scts", "sct", "padding", "key_shares", "label", "http", "server_command", "client_command",
];

settings! {
    struct Foreign {
        /// Another program as the server, for /bin/sh; it runs only under --allow-commands
        #[since = 3]
        server_command: Option<String> = Key::new("server_command", Kind::Own(command))
            .words("server `{}`"),
        /// Another program as the client. The row's times are then read from the link's packets
        #[since = 3]
        client_command: Option<String> = Key::new("client_command", Kind::Own(command))
            .words("client `{}`"),
    }
}

/// What a user reads before allowing it must be all that runs, so it has no control characters.
fn command(typed: &str) -> Result<Value, String> {
    let line = typed.trim();
    match (1..=MAX_COMMAND_CHARS).contains(&line.chars().count()) && !line.contains(is_control) {
        true => Ok(Value::Word(line.to_owned())),
        false => Err(format!(
            "{} is not one line of 1 to {MAX_COMMAND_CHARS} characters; end each line of a \
             \"\"\" string with \\, or call a script",
            quoted(typed)
        )),
    }
}

impl Foreign {
    pub fn commands(&self) -> impl Iterator<Item = &String> {
        self.server_command.iter().chain(&self.client_command)
    }

    pub fn has_commands(&self) -> bool {
        self.commands().next().is_some()
    }

    /// Whether no clock of ours is in its client.
    pub fn is_timed_by_packets(&self) -> bool {
        self.client_command.is_some()
    }

    /// Whether our client asks another program for a page.
    pub fn has_server_alone(&self) -> bool {
        self.server_command.is_some() && self.client_command.is_none()
    }
}
