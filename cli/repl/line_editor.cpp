#include "cli/repl/line_editor.hpp"

#include <fmt/core.h>
#include <histedit.h>

#include <algorithm>
#include <clocale>

#include "base/text.hpp"

namespace raylite::cli {
namespace {

constexpr int lines_remembered = 1000;

EditLine* new_editor() {
  std::setlocale(LC_CTYPE, "");  // Or it drops all that is not ASCII.
  return el_init("raylite", stdin, stdout, stderr);
}

LineEditor& owner_of(EditLine* editor) {
  LineEditor* owner = nullptr;
  el_get(editor, EL_CLIENTDATA, &owner);
  return *owner;
}

}  // namespace

LineEditor::LineEditor(fs::path history_file, std::function<Completions(const std::string&)> complete)
    : history_file_(std::move(history_file)),
      complete_(std::move(complete)),
      history_(history_init(), history_end),
      editor_(new_editor(), el_end) {
  HistEvent event;
  ::history(history_.get(), &event, H_SETSIZE, lines_remembered);
  ::history(history_.get(), &event, H_SETUNIQUE, 1);
  ::history(history_.get(), &event, H_LOAD, history_file_.c_str());
  el_set(editor_.get(), EL_CLIENTDATA, this);
  el_set(editor_.get(), EL_EDITOR, "emacs");
  el_set(editor_.get(), EL_HIST, ::history, history_.get());
  el_set(editor_.get(), EL_PROMPT, +[](EditLine* editor) { return owner_of(editor).prompt_.c_str(); });
  el_set(
      editor_.get(), EL_ADDFN, "complete", "Complete a name",
      +[](EditLine* editor, int) { return owner_of(editor).complete_word(); });
  el_set(editor_.get(), EL_BIND, "^I", "complete", nullptr);
}

std::optional<std::string> LineEditor::read(const std::string& prompt) {
  prompt_ = prompt;
  int length = 0;
  const char* typed = el_gets(editor_.get(), &length);
  if (typed == nullptr) return std::nullopt;
  if (const std::string line(trim(typed)); !line.empty()) {
    HistEvent event;
    ::history(history_.get(), &event, H_ENTER, line.c_str());
    ::history(history_.get(), &event, H_SAVE, history_file_.c_str());
  }
  return typed;
}

unsigned char LineEditor::complete_word() try {
  const LineInfo* line = el_line(editor_.get());
  const auto [typed, words] = complete_({line->buffer, line->cursor});
  if (words.empty()) return CC_REFRESH_BEEP;
  std::string common = words[0];
  for (const std::string& word : words) common.erase(std::ranges::mismatch(common, word).in1, common.end());
  if (common.size() > typed.size())
    return el_insertstr(editor_.get(), &common[typed.size()]) == 0 ? CC_REFRESH : CC_ERROR;
  fmt::print("\n{}\n", join(words, "  "));
  return CC_REDISPLAY;
} catch (const std::exception&) {
  return CC_ERROR;  // It must not pass through libedit, which is C.
}

}  // namespace raylite::cli
