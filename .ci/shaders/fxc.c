// Compiles HLSL files named NAME.ENTRY.hlsl with Microsoft's FXC, as wgpu does on DirectX 12.
// The first argument is the path of d3dcompiler_47.dll.
#include <d3dcompiler.h>
#include <stdio.h>
#include <string.h>
#include <windows.h>

static char text[1 << 22];

static double cpu_seconds(void) {
  FILETIME created, ended, kernel, user;
  GetProcessTimes(GetCurrentProcess(), &created, &ended, &kernel, &user);
  return (user.dwHighDateTime * 4294967296.0 + user.dwLowDateTime) / 1e7;
}

// Returns whether the file compiled, and prints how long that took.
static int compile_file(pD3DCompile compile, char *path) {
  FILE *file = fopen(path, "rb");
  if (!file) return perror(path), 0;
  size_t length = fread(text, 1, sizeof text, file);
  fclose(file);
  *strrchr(path, '.') = 0;
  const char *entry = strrchr(path, '.') + 1;

  ID3DBlob *code = NULL, *errors = NULL;
  double start = cpu_seconds();
  HRESULT result =
      compile(text, length, path, NULL, NULL, entry, "cs_5_1", D3DCOMPILE_ENABLE_STRICTNESS, 0, &code, &errors);
  printf("FXC: %s %s in %.1f s\n", path, FAILED(result) ? "FAILED" : "compiled", cpu_seconds() - start);
  if (FAILED(result) && errors) puts(errors->lpVtbl->GetBufferPointer(errors));
  fflush(stdout);
  return SUCCEEDED(result);
}

int main(int count, char **arguments) {
  HMODULE library = count > 2 ? LoadLibraryA(arguments[1]) : NULL;
  if (!library) return puts("usage: fxc d3dcompiler_47.dll FILE.hlsl..."), 2;
  pD3DCompile compile = (pD3DCompile)GetProcAddress(library, "D3DCompile");
  int failures = 0;
  for (int at = 2; at < count; at++) failures += !compile_file(compile, arguments[at]);
  return failures > 0;
}
