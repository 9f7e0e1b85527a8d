// Usage: toy MODE DIR. Most modes copy "0123456789" to DIR/s.jsonl twice, and print each count or errno.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define IS(name) (strcmp(mode, name) == 0)

static const char *outcome(long result) { return result < 0 ? strerrorname_np(errno) : "ok"; }

static long copy(const char *mode, int source, int target) {
  off64_t from = 2, to = lseek(target, 0, SEEK_END);
  int ends[2];
  if (IS("sendfile")) return sendfile64(target, source, &from, 1 << 20);
  if (IS("copy_file_range")) return copy_file_range(source, &from, target, &to, 10, 0);
  if (IS("clone")) return ioctl(target, FICLONE, source);
  if (pipe(ends) || write(ends[1], "0123456789", 10) != 10) return -1;
  return splice(ends[0], NULL, target, NULL, 100, 0);
}

int main(int count, char **words) {
  const char *mode = words[1];
  if (IS("parent-death")) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    return puts(outcome(usleep(50000))) < 0;
  }
  if (IS("stderr")) {
    printf("%s ", outcome(fputs("one", stderr)));
    return puts(outcome(fputs("two", stderr))) < 0;
  }
  if (chdir(words[2])) return 1;
  int source = open("..", O_TMPFILE | O_RDWR, 0600), target = open("s.jsonl", O_WRONLY | O_CREAT, 0600);
  if (write(source, "..0123456789", 12) != 12) return 1;
  for (int round = 0; round < 2; round++) {
    long copied = copy(mode, source, target);
    copied < 0 ? puts(outcome(copied)) : printf("%ld\n", copied);
  }
}
