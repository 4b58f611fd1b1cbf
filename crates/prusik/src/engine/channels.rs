//! The channels of this program. A new one adds its endpoint here, and its start to `Wiring::start`.

use std::sync::LazyLock;

use prusik_conversation::Endpoints;
use prusik_messages::Role;
use prusik_meta_adapter::Settings;
use prusik_workspace::Workspace;

/// A channel that is switched off is there too: its conversations can still be read, and another process may run it.
pub static CHANNELS: LazyLock<Endpoints> = LazyLock::new(|| {
    Endpoints::from_iter([
        prusik_whatsapp::endpoint(),
        prusik_instagram::endpoint(),
        prusik_web::endpoint(),
        prusik_console::endpoint(),
    ])
});

pub fn file_limits() -> prusik_console::FileLimits {
    vec![
        (prusik_whatsapp::CHANNEL, prusik_whatsapp::FILE_LIMITS),
        (prusik_instagram::CHANNEL, prusik_instagram::FILE_LIMITS),
    ]
}

pub fn roles() -> Vec<Role> {
    CHANNELS.channels().map(Role::of).filter(|role| !Role::FIXED.contains(role)).chain(Role::FIXED).collect()
}

pub fn role_named(name: &str) -> Result<Role, String> {
    let roles = roles();
    let known = || format!("the roles are {}", roles.iter().map(Role::name).collect::<Vec<_>>().join(", "));
    roles.iter().copied().find(|role| role.name() == name).ok_or_else(known)
}

/// Every channel's name, for the command line.
pub fn names() -> Vec<&'static str> {
    CHANNELS.iter().map(|endpoint| endpoint.channel.name()).collect()
}

/// The names of the channels on which the business can write to someone new.
pub fn push_names() -> Vec<&'static str> {
    CHANNELS.iter().filter(|endpoint| endpoint.capabilities.push).map(|endpoint| endpoint.channel.name()).collect()
}

/// A mistyped id in the manifest would silently leave an account without its name and instructions.
pub fn unlisted_accounts(workspace: &Workspace, settings: &Settings) -> Vec<String> {
    let (product, listed) = (settings.product, settings.account_ids());
    let named =
        workspace.accounts.iter().filter_map(|account| Some((&account.name, account.ids.get(product.channel.name())?)));
    let problem = |(name, id)| {
        let (setting, listed) = (product.setting(product.id_name), listed.join(","));
        format!("the manifest's account {name} has the id {id}, and {setting} is {listed}. Correct one of them")
    };
    named.filter(|(_, id)| !listed.contains(id)).map(problem).collect()
}
