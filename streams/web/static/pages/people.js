import { card, empty, heading } from "../parts/basics.js";
import { MANAGER, PERSON, STANDING } from "../parts/columns.js";
import { h } from "../parts/dom.js";
import { audienceField, audienceOf, audienceQuery, audienceWords, field, filters, inAddress } from "../parts/fields.js";
import { servedList } from "../parts/list.js";

export { personPage as detail } from "./person.js";

const [typed, audience] = [inAddress("q"), inAddress("audience", { isList: true })];

/** The filters that choose people, here and on the compliance page. */
export const who = {
  fields: () => [field("Name, address or id", typed, { type: "search" }), audienceField("Audience", audience)],
  query: () => ({ q: typed.get().trim(), audience: audienceQuery(audience.get()) }),
  words: () => [
    typed.get().trim() && `Matching “${typed.get().trim()}”.`,
    audience.get().length > 0 && `Where ${audienceWords(audienceOf(audience.get()))}.`,
  ].filter(Boolean).join(" "),
};

export const page = () =>
  h("div", heading("Browse", "People"),
    card("By name", "Leavers show only in a search by name, address or id", filters(who.fields()), servedList({
      name: "By name", path: ["learners"], field: "learners", query: who.query, about: who.words,
      columns: [...PERSON, ...MANAGER, ...STANDING],
      none: () => (who.words() ? empty("Nobody matches", "Try a shorter part of the name, or fewer filters.") : empty("No people yet", "Import a completion report or an HR export.")),
    })));
