//! The callback URLs of slow calls, and what is posted to them.
//!
//! A URL's secret is a keyed hash of the call's id. So it is in no record, and any orchestrator can check it.

use std::sync::Arc;

use prusik_bus::now;
use prusik_messages::{CALLBACK_PATH, CallBack, Fault, OrRefusal, Refusal};
use prusik_partition::commands::{EndSlowCall, FindSlowCall, SlowCall};
use prusik_tools::{Callback, Invocation};
use secrecy::SecretString;

use crate::public_url::PublicUrl;
use crate::shell::Shell;

pub(crate) fn url(shell: &Shell, call_id: &str) -> Option<(String, bool)> {
    let PublicUrl { url, is_assumed } = shell.options.public_url.as_ref()?;
    Some((format!("{url}{CALLBACK_PATH}{}", token(shell, call_id)), *is_assumed))
}

fn token(shell: &Shell, call_id: &str) -> String {
    let secret = shell.committer.store().hashing_key().fingerprint(format!("callback\0{call_id}").as_bytes());
    format!("{call_id}-{:032x}", u128::from_be_bytes(secret))
}

pub(crate) async fn take(
    shell: Arc<Shell>,
    CallBack { conversation, token: given, body }: CallBack,
) -> Result<OrRefusal<()>, Fault> {
    let call_id = given.rsplit_once('-').map_or("", |(call_id, _)| call_id);
    // The time that comparing hashes takes says nothing about the secret.
    let hashed = |token: &str| shell.committer.store().hashing_key().fingerprint(token.as_bytes());
    let Some(number) = conversation.read_call_id(call_id).filter(|_| hashed(&given) == hashed(&token(&shell, call_id)))
    else {
        return Ok(Err(Refusal::Unknown(
            "no call has this callback URL. Post to the one in its Prusik-Callback header".into(),
        )));
    };
    let over =
        || Refusal::Conflict("this call has its result already, or no longer awaits one. Do not post it again".into());
    let found = shell.committer.execute(FindSlowCall(conversation.clone(), number)).await?;
    let Some(SlowCall { call, contact, env, phone }) = found else { return Ok(Err(over())) };

    let (reader, id, call_id) = (shell.clone(), conversation.clone(), call_id.to_owned());
    let reading = shell.committer.read(move |store| {
        let (version, secrets) =
            (reader.deployment.versions.get(&call.version)?, reader.deployment.secrets.to_mask(env));
        let Some(tool) = version.workspace.tool(&call.tool) else { return Ok(Err(over())) };
        let subject = call.subject.as_deref();
        let token = subject.and_then(|subject| store.token(&contact, subject).ok()?).map(SecretString::from);
        let invocation = Invocation {
            slug: &version.workspace.slug,
            conversation: id.as_str(),
            call_id: &call_id,
            arguments: &call.arguments,
            subject,
            token: token.as_ref(),
            phone: phone.as_deref(),
            account: None,
            secrets: &secrets,
            callback: Some(Callback { url: &given, is_assumed: false }),
            now_s: now() / 1000,
        };
        Ok(reader.caller.called_back(tool, &invocation, body).map_err(|error| Refusal::Invalid(error.to_string())))
    });
    let answer = match reading.await? {
        Ok(answer) => answer,
        Err(refusal) => return Ok(Err(refusal)),
    };
    Ok(shell
        .committer
        .execute(EndSlowCall { conversation, call: number, answer })
        .await?
        .then_some(())
        .ok_or_else(over))
}
