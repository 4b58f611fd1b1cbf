//! The engine's fixed lines, in English, Spanish and Portuguese.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Language {
    #[default]
    English,
    Spanish,
    Portuguese,
}

impl Language {
    /// Reads a tag such as `en`, `pt-BR` or `es_MX`.
    pub(crate) fn from_tag(tag: &str) -> Option<Self> {
        match tag.split(['-', '_']).next()?.to_ascii_lowercase().as_str() {
            "en" => Some(Self::English),
            "es" => Some(Self::Spanish),
            "pt" => Some(Self::Portuguese),
            _ => None,
        }
    }
}

/// Declares each line once, so that none can lack a key or a translation.
macro_rules! lines {
    ($($line:ident $key:literal [$english:literal, $spanish:literal, $portuguese:literal $(,)?])*) => {
        /// A line that the engine says in its own words. `agent.messages` rewords it.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "snake_case")]
        pub enum Line { $($line),* }

        impl Line {
            pub const ALL: &[Line] = &[$(Line::$line),*];

            /// Its key under `agent.messages`.
            pub fn key(self) -> &'static str {
                match self { $(Line::$line => $key),* }
            }

            pub(crate) fn text(self, language: Language) -> &'static str {
                match (self, language) { $(
                    (Line::$line, Language::English) => $english,
                    (Line::$line, Language::Spanish) => $spanish,
                    (Line::$line, Language::Portuguese) => $portuguese,
                )* }
            }
        }
    };
}

lines! {
    Fallback "fallback" [
        "Sorry, I can't answer that right now. Please try again in a moment.",
        "Lo siento, ahora mismo no puedo responder. Inténtalo de nuevo en un momento.",
        "Desculpe, não consigo responder agora. Tente novamente em instantes.",
    ]
    Blocked "blocked" [
        "Sorry, I can't help with that.",
        "Lo siento, no puedo ayudarte con eso.",
        "Desculpe, não posso ajudar com isso.",
    ]
    Handoff "handoff" [
        "I've passed this conversation to our team. Someone will reply here.",
        "He pasado esta conversación a nuestro equipo. Una persona te responderá por aquí.",
        "Encaminhei esta conversa para a nossa equipe. Uma pessoa vai responder por aqui.",
    ]
    HandoffClosed "handoff_closed" [
        "I've passed this conversation to our team. We're closed now; someone will reply here once we open: {opening}.",
        "He pasado esta conversación a nuestro equipo. Ahora está cerrado; te responderemos al abrir: {opening}.",
        "Encaminhei esta conversa para a nossa equipe. Estamos fechados agora; responderemos ao abrir: {opening}.",
    ]
    CardHeading "card_heading" ["Please confirm", "Confirma, por favor", "Confirme, por favor"]
    CardCode "card_code" [
        "Reply {code} to approve, or NO {code} to decline.",
        "Responde {code} para aprobar, o NO {code} para rechazar.",
        "Responda {code} para aprovar, ou NÃO {code} para recusar.",
    ]
    CardExpires "card_expires" ["Valid until {time}.", "Vence: {time}.", "Válido até {time}."]
    Approve "approve" ["Approve", "Aprobar", "Aprovar"]
    Deny "deny" ["Decline", "Rechazar", "Recusar"]
    CommandCard "command_card" ["Run this command?", "¿Ejecutar este comando?", "Executar este comando?"]
    CommandReason "command_reason" ["Why you are asked", "Por qué se pregunta", "Por que perguntamos"]
    CommandAllow "command_allow" ["Allow once", "Permitir una vez", "Permitir uma vez"]
    CommandDeny "command_deny" ["Deny", "Denegar", "Negar"]
    CommandBlocked "command_blocked" [
        "A safeguard blocked a command, so it did not run.",
        "Una protección bloqueó un comando, así que no se ejecutó.",
        "Uma proteção bloqueou um comando, por isso ele não foi executado.",
    ]
    Yes "yes" ["Yes", "Sí", "Sim"]
    No "no" ["No", "No", "Não"]
    Choose "choose" ["Choose", "Elegir", "Escolher"]
    OpenLink "open_link" ["Open", "Abrir", "Abrir"]
    RatingQuestion "rating_question" [
        "How was this conversation?",
        "¿Qué te pareció esta conversación?",
        "Como foi esta conversa?",
    ]
    RatingGood "rating_good" ["Good", "Buena", "Boa"]
    RatingOkay "rating_okay" ["Okay", "Regular", "Razoável"]
    RatingBad "rating_bad" ["Bad", "Mala", "Ruim"]
    RatingThanks "rating_thanks" ["Thank you for telling us.", "Gracias por tu opinión.", "Agradecemos a sua opinião."]
    NoSuchRequest "no_such_request" [
        "There is no such request waiting for approval.",
        "Esa solicitud no está pendiente de aprobación.",
        "Essa solicitação não está aguardando aprovação.",
    ]
    AlreadyApproved "already_approved" [
        "You have already approved that request.",
        "Ya aprobaste esa solicitud.",
        "Você já aprovou essa solicitação.",
    ]
    RequestExpired "request_expired" [
        "That request has expired, and nothing was changed. Ask again if you still want it.",
        "Esa solicitud ha vencido y no se cambió nada. Pídelo de nuevo si aún lo quieres.",
        "Essa solicitação expirou e nada foi alterado. Peça de novo se ainda quiser.",
    ]
    RequestDenied "request_denied" [
        "You declined the request. Nothing was changed.",
        "Rechazaste la solicitud. No se cambió nada.",
        "Você recusou a solicitação. Nada foi alterado.",
    ]
    RequestRefused "request_refused" [
        "Our team declined the request. Nothing was changed.",
        "Nuestro equipo rechazó la solicitud. No se cambió nada.",
        "A nossa equipe recusou a solicitação. Nada foi alterado.",
    ]
    TooManyGuesses "too_many_guesses" [
        "That was too many wrong codes. Nothing was changed; please ask again.",
        "Demasiados códigos incorrectos. No se cambió nada; pídelo de nuevo.",
        "Muitos códigos incorretos. Nada foi alterado; peça de novo.",
    ]
    SignInAgain "sign_in_again" [
        "Your session has ended. Please sign in again, then confirm.",
        "Tu sesión ha terminado. Inicia sesión de nuevo y luego confirma.",
        "A sua sessão terminou. Entre novamente e depois confirme.",
    ]
    UnderWay "under_way" [
        "Your request is under way. You'll hear from us here when there is a result.",
        "Tu solicitud está en curso. Te avisaremos por aquí cuando haya un resultado.",
        "A sua solicitação está em andamento. Avisaremos por aqui quando houver um resultado.",
    ]
    WriteDone "write_done" [
        "Done. Your request went through.",
        "Listo. Tu solicitud se completó.",
        "Pronto. A sua solicitação foi concluída.",
    ]
    WriteFailed "write_failed" [
        "Sorry, your request did not go through. Nothing was changed.",
        "Lo siento, tu solicitud no se pudo completar. No se cambió nada.",
        "Desculpe, não foi possível concluir a sua solicitação. Nada foi alterado.",
    ]
    OneFailed "one_failed" [
        "Sorry, one of your requests did not go through.",
        "Lo siento, una de tus solicitudes no se pudo completar.",
        "Desculpe, não foi possível concluir uma das suas solicitações.",
    ]
    WriteError "write_error" [
        "Sorry, your request ended in an error.",
        "Lo siento, tu solicitud terminó con un error.",
        "Desculpe, a sua solicitação terminou com um erro.",
    ]
    NothingChanged "nothing_changed" [
        "Nothing was changed yet.",
        "Todavía no se cambió nada.",
        "Nada foi alterado ainda.",
    ]
    SentToStaff "sent_to_staff" [
        "Our team must approve this too, so nothing was changed yet. You'll hear from us here.",
        "Nuestro equipo también debe aprobarlo, así que todavía no se cambió nada. Te avisaremos por aquí.",
        "A nossa equipe também precisa aprovar, então nada foi alterado ainda. Avisaremos por aqui.",
    ]
    WriteUnknown "write_unknown" [
        "I can't tell whether your request went through. Please don't repeat it; our team has been told.",
        "No puedo saber si tu solicitud se completó. Por favor, no la repitas; nuestro equipo ya está avisado.",
        "Não consigo saber se a sua solicitação foi concluída. Por favor, não a repita; a nossa equipe foi avisada.",
    ]
    OptedOut "opted_out" [
        "You won't get any more messages from us unless you write first. Reply START to undo this.",
        "Ya no te enviaremos mensajes, salvo que nos escribas. Responde ALTA para volver a recibirlos.",
        "Você não vai mais receber mensagens nossas, a não ser que nos escreva. Responda VOLTAR para desfazer.",
    ]
    OptedOutOfMarketing "opted_out_of_marketing" [
        "You won't get any more offers from us. Reply START to undo this.",
        "Ya no te enviaremos promociones. Responde ALTA para volver a recibirlas.",
        "Você não vai mais receber promoções nossas. Responda VOLTAR para desfazer.",
    ]
    OptedIn "opted_in" [
        "You'll get our messages again. Reply STOP to end them.",
        "Volverás a recibir nuestros mensajes. Responde BAJA para dejar de recibirlos.",
        "Você voltará a receber as nossas mensagens. Responda PARAR para cancelar.",
    ]
    MessageTooLong "message_too_long" [
        "That message is too long for me. Please send a shorter one.",
        "Ese mensaje es demasiado largo. Envía uno más corto, por favor.",
        "Essa mensagem é longa demais. Envie uma mais curta, por favor.",
    ]
    SignInLink "sign_in_link" [
        "Please sign in to continue: {url}",
        "Inicia sesión para continuar: {url}",
        "Entre na sua conta para continuar: {url}",
    ]
    SignedIn "signed_in" ["You're signed in.", "Has iniciado sesión.", "Você entrou na sua conta."]
    SignInCodeWrong "sign_in_code_wrong" [
        "That sign-in code is wrong or has expired.",
        "Ese código de acceso es incorrecto o ha vencido.",
        "Esse código de acesso está incorreto ou expirou.",
    ]
}
