// A list beside one of its conversations: `#/LIST`, `#/LIST/ID` and `#/LIST/ID/replay?at=SEQ`.
import { t } from "../core/language";
import { Empty } from "../core/parts";
import { place } from "../core/place";
import { Conversation } from "./conversation";
import { ListPane } from "./list-pane";
import type { List } from "./lists";

export function Inbox({ list }: { list: List }) {
  const [id, view] = place.value.rest;
  const replaying = view === "replay";
  return (
    <div class="inbox" data-mode={id ? (replaying ? "replay" : "thread") : "list"}>
      <ListPane list={list} selected={id} />
      {id ? (
        <Conversation key={id} id={id} listHref={`#/${list.path}`} replaying={replaying} />
      ) : (
        <div class="conversation">
          <Empty icon="tray" title={t("Choose a conversation")}>
            {t("The keys J and K move through the list.")}
          </Empty>
        </div>
      )}
    </div>
  );
}
